// Matrix multiplication by four warps, with B and perhaps A in shared memory. Each warp works out its own 16 rows.
#include "machine/sm/isa/warpgroup_mma.h"

#include "machine/sm/access.h"
#include "machine/sm/isa/fragments.h"
#include "machine/sm/isa/matrix_layout.h"
#include "machine/sm/isa/per_lane.h"
#include "machine/sm/isa/tensor_vectors.h"
#include "machine/sm/values.h"

namespace wg::sm {
namespace {

constexpr unsigned kMostColumns = 256;

struct SharedOperand {
  bool transposed = false, negated = false;
};

struct WarpgroupMma {
  MatrixShape shape;
  std::optional<Fragment> a_registers;
  Row descriptors = kZeroRow;  // A's, then B's.
  SharedOperand a, b;
  Fragment c;
  Sparsity sparsity;
  Handler multiply = nullptr;
};

// The elements of an operand in shared memory.
class SharedElements {
 public:
  SharedElements(const Group& group, size_t place, u64 descriptor, const ElementType& type, SharedOperand operand)
      : group_(group), place_(place), type_(type), operand_(operand), layout_(descriptor, operand.transposed) {}

  Tile::Factor at(unsigned index, unsigned k) const {
    const u32 address = address_of(index, k);
    Tile::Factor factor =
        Tile::factor(type_, load<u32>(memory_at(address & ~3U, 4)) >> (address % 4 * 8 + k * type_.bits % 8));
    if (operand_.negated) factor.value = -factor.value;
    return factor;
  }

  // Calls `take(i, word of the depth, bits)` for eight rows or columns. Only 16-bit elements may be transposed.
  template <class Take>
  void for_each_word(unsigned first, unsigned depth, Take take) const {
    const unsigned per_word = type_.per_word();
    for (unsigned k = 0; operand_.transposed && k < depth; k += 2) {
      const auto low = line<u16>(first, k), high = line<u16>(first, k + 1);
#pragma GCC unroll 8
      for (unsigned i = 0; i < 8; ++i) take(i, k / 2, low[i] | (u32{high[i]} << 16));
    }
    for (unsigned word = 0; !operand_.transposed && word * per_word < depth; word += 4) {
      for (unsigned i = 0; i < 8; ++i) {
        const auto words = line<u32>(first + i, word * per_word);
#pragma GCC unroll 4
        for (unsigned j = 0; j < 4; ++j) take(i, word + j, words[j]);
      }
    }
  }

  // Those of `count` rows or columns from `first`, which are multiples of eight.
  void list_lines(unsigned first, unsigned count, unsigned depth, std::vector<u32>& lines) const {
    const unsigned per_line = 128 / type_.bits;
    for (unsigned index = first; index < first + count; index += operand_.transposed ? per_line : 1) {
      for (unsigned k = 0; k < depth; k += operand_.transposed ? 1 : per_line) lines.push_back(address_of(index, k));
    }
  }

 private:
  u32 address_of(unsigned index, unsigned k) const {
    return operand_.transposed ? layout_.address_of(index * type_.bits / 8, k)
                               : layout_.address_of(k * type_.bits / 8, index);
  }
  const u8* memory_at(u32 address, u32 bytes) const {
    return u64{address} + bytes <= group_.launch.shared_bytes
               ? group_.block.shared() + address
               : locate(group_, {Space::kShared, AccessKind::kLoad, bytes}, address, place_).data;
  }
  template <class T>
  std::array<T, 16 / sizeof(T)> line(unsigned index, unsigned k) const {
    return load<std::array<T, 16 / sizeof(T)>>(memory_at(address_of(index, k), 16));
  }

  const Group& group_;
  size_t place_;
  ElementType type_;
  SharedOperand operand_;
  MatrixLayout layout_;
};

Row sums_of(const Op& op, const Group& group, unsigned warp, unsigned tile) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  const bool accumulates = group.predicate(op.in_predicate[0], warp) != 0 && mode.c.first != kZeroRow;
  return accumulates ? static_cast<Row>(mode.c.first + tile * mode.shape.sum_registers()) : kZeroRow;
}

// `tiles` has a bit for every eight columns.
void multiply_tiles(const Op& op, const Group& group, unsigned warp, u32 tiles) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  const MatrixShape& shape = mode.shape;
  const size_t place = size_t{warp} * kLanes;
  WarpTile registers(group, warp, shape, mode.sparsity);
  Tile& tile = registers.tile;
  if (mode.a_registers) {
    registers.read_a(*mode.a_registers);
  } else {
    const SharedElements a(group, place, group.first_pair(mode.descriptors, warp), shape.a, mode.a);
    for (unsigned row = 0; row < Tile::kRows; ++row) {
      for (unsigned term = 0; term < tile.terms; ++term) tile.a[row][term] = a.at(warp % 4 * Tile::kRows + row, term);
    }
  }
  const SharedElements b(group, place, group.first_pair(mode.descriptors + 2, warp), shape.b, mode.b);
  for (const unsigned index : SetBits(tiles)) {
    for (unsigned column = 0; column < Tile::kColumns; ++column) {
      for (unsigned k = 0; k < shape.depth; ++k) tile.set_b(k, column, b.at(index * Tile::kColumns + column, k));
    }
    registers.read_sums({sums_of(op, group, warp, index)});
    multiply(tile, shape.accumulation);
    registers.write_sums(static_cast<Row>(op.out[0] + index * shape.sum_registers()));
  }
}

u32 all_tiles(const MatrixShape& shape) { return low_word(low_mask(shape.columns / Tile::kColumns)); }

void multiply_warpgroup(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps))
    multiply_tiles(op, group, warp, all_tiles(op.mode<const WarpgroupMma*>()->shape));
}

bool widen_rows(const WarpgroupMma& mode, const Group& group, unsigned warp, RowFactors& factors) {
  const MatrixShape& shape = mode.shape;
  if (const std::optional<Fragment> a = mode.a_registers)
    return tensor_vectors().widen_rows(shape, row_words(shape, group, warp, a->first), a->negated, factors);
  const SharedElements a(group, size_t{warp} * kLanes, group.first_pair(mode.descriptors, warp), shape.a, mode.a);
  RowWords words{};
  for (unsigned half = 0; half < 2; ++half) {
    a.for_each_word(warp % 4 * Tile::kRows + 8 * half, shape.depth, [&](unsigned row, unsigned word, u32 bits) {
      words[word / 4 * 2 + half][row * 4 + word % 4] = bits;
    });
  }
  return tensor_vectors().widen_rows(shape, words, mode.a.negated, factors);
}

using AllColumns = std::array<ColumnFactors, kMostColumns / Tile::kColumns>;

// Returns the tiles that have a vector form.
u32 widen_columns(const WarpgroupMma& mode, const SharedElements& b, AllColumns& factors) {
  u32 tiles = 0;
  for (const unsigned tile : SetBits(all_tiles(mode.shape))) {
    ColumnWords words{};
    b.for_each_word(tile * Tile::kColumns, mode.shape.depth,
                    [&](unsigned column, unsigned word, u32 bits) { words.at(word, column) = bits; });
    tiles |= u32{tensor_vectors().widen_columns(mode.shape, words, mode.b.negated, factors[tile])} << tile;
  }
  return tiles;
}

// The warps of a warpgroup share B.
void multiply_warpgroup_in_vectors(const Op& op, Group& group) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  const MatrixShape& shape = mode.shape;
  RowFactors a;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  AllColumns b;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  std::optional<u64> widened;
  u32 usable = 0;
  for (const unsigned warp : SetBits(group.warps)) {
    const u64 descriptor = group.first_pair(mode.descriptors + 2, warp);
    if (widened != descriptor)
      usable = widen_columns(mode, {group, size_t{warp} * kLanes, descriptor, shape.b, mode.b}, b);
    widened = descriptor;
    u32 left = all_tiles(shape);
    for (const unsigned tile : SetBits(widen_rows(mode, group, warp, a) ? usable : 0)) {
      const auto out = static_cast<Row>(op.out[0] + tile * shape.sum_registers());
      left ^= u32{tensor_vectors().multiply(shape, a, b[tile], group, warp, sums_of(op, group, warp, tile), out)}
              << tile;
    }
    if (left != 0) multiply_tiles(op, group, warp, left);
  }
}

// It keeps what its registers hold now, but for its sums. Those, and shared memory, it reads when it is waited for.
void put_in_flight(const Op& op, Group& group, unsigned warp) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  const hooks::Effects& effects = op.detail->effects;
  InFlight& in_flight = group.block.cluster.in_flight;
  Group alone = group.narrowed_to(warp);
  if (mode.c.first != op.out[0] && mode.c.first != kZeroRow) in_flight.complete_products(group.owner(warp), alone);
  std::vector<hooks::Value> inputs = values_in(effects.reads, effects.predicates_read);
  std::erase_if(inputs, [&](const hooks::Value& input) {
    return input.kind == hooks::Value::Kind::kRegister && row_of(input) - u32{op.out[0]} < op.out_words;
  });
  for (hooks::Value& input : inputs) fetch(group, warp, input);
  in_flight.add(InFlight::Kind::kProduct, group.owner(warp),
                [&op, warp, inputs, run = mode.multiply](Group* waiting) mutable {
                  exchange(*waiting, warp, inputs);
                  run(op, *waiting);
                  exchange(*waiting, warp, inputs);
                });
}

void issue_product(const Op& op, Group& group) {
  if (!group.launch.completes_late) return op.mode<const WarpgroupMma*>()->multiply(op, group);
  for (const unsigned warp : SetBits(group.warps)) {
    if (op.out[0] != kSinkRow) put_in_flight(op, group, warp);
    if (op.detail->effects.sync.kind == Sync::Kind::kCommitProducts)
      group.block.cluster.in_flight.commit(InFlight::Kind::kProduct, group.owner(warp));
  }
}

void decode_warpgroup_scoreboard(Decoder& decoder) {
  if (decoder.name() != "gsb0") Decoder::refuse("its row knows only the scoreboard gsb0");
}

template <MatrixFamily kFamily>
void decode_warpgroup_mma(Decoder& decoder) {
  WarpgroupMma mode;
  MatrixShape& shape = mode.shape;
  shape.sparse = decoder.flag("SP");
  const std::vector<std::string_view> extents = split(decoder.flag_starting("64x").value_or(""), 'x');
  if (extents.size() != 2) Decoder::refuse("its row does not know its shape");
  shape.columns = static_cast<u16>(round_down(parse_unsigned(extents[0]).value_or(0), Tile::kColumns));
  shape.depth = static_cast<u16>(parse_unsigned(extents[1]).value_or(0));
  if (shape.columns > kMostColumns) Decoder::refuse("its row does not know its shape");
  decode_matrix_types(decoder, kFamily, shape);

  const unsigned sum_registers = shape.columns / Tile::kColumns * shape.sum_registers();
  decoder.out(sum_registers);
  if (decoder.next_is(Decoder::Kind::kRegister)) mode.a_registers = decode_fragment(decoder, shape.a_registers());
  mode.descriptors = decoder.in_bracketed(4);
  mode.a = {decoder.suffix("tnspA"), decoder.suffix("negA")};
  mode.b = {decoder.suffix("tnspB"), decoder.suffix("negB")};
  mode.c = {decoder.in_registers(sum_registers)};
  decoder.op().in_predicate[0] = decoder.next_is_predicate() ? decoder.in_predicate() : Predicate{};
  if (shape.sparse) mode.sparsity = decode_sparsity(decoder);
  if (decoder.operands_left() > 0) {
    decode_warpgroup_scoreboard(decoder);
    decoder.effects().sync.kind = Sync::Kind::kCommitProducts;
  }
  // Tiles that the vector form declines read A after the others have written their results.
  const unsigned out = decoder.op().out[0];
  const bool overwrites_a = mode.a_registers && mode.a_registers->first < out + sum_registers &&
                            out < mode.a_registers->first + shape.a_registers();
  const bool in_vectors =
      has_vector_form(shape) && !overwrites_a && (shape.a.bits == 16 || (!mode.a.transposed && !mode.b.transposed));
  mode.multiply = in_vectors ? multiply_warpgroup_in_vectors : multiply_warpgroup;
  decoder.run_by_pointer(issue_product, mode);
}

// Once a warp has waited, the whole warpgroup's product is done: one thread may then hand the operands back.
void wait_for_warpgroup(const Op& op, Group& group) {
  u32 lingering = 0;
  for (const unsigned warp : SetBits(group.launch.completes_late ? group.warps : 0)) {
    if (group.block.cluster.in_flight.lingers(group.owner(warp))) {
      lingering |= 1U << warp;
      continue;
    }
    Group alone = group.narrowed_to(warp);
    group.block.cluster.in_flight.wait(InFlight::Kind::kProduct, group.owner(warp), op.detail->effects.sync.may_remain,
                                       alone);
  }
  group.block.cluster.hold(group, lingering);
  for (const unsigned warp : SetBits(group.warps & ~lingering)) {
    const auto barrier = static_cast<u8>(Block::kWarpgroupBarrier + warp / 4);
    group.block.warps[warp].park({group.lanes[warp], group.pc() + 1, Wait::kBarrier, barrier});
    group.block.arrive(barrier, warp, group.lanes[warp], 4);
    group.block.settle(warp);
  }
}

void decode_warpgroup(Decoder& decoder) {
  const bool waits = decoder.required<bool>({{"ARRIVE", false}, {"DEPBAR", true}});
  if (!waits) return decoder.run(do_nothing);
  decoder.require("LE");
  decode_warpgroup_scoreboard(decoder);
  decoder.effects().sync = {.kind = Sync::Kind::kWaitForProducts, .may_remain = static_cast<u8>(decoder.number())};
  decoder.run(wait_for_warpgroup);
}

}  // namespace

// ptxas closes an empty group with a product that has no result, or with -G, whose descriptors are zeros.
void list_operand_lines(const Op& op, const Group& group, unsigned warp, std::vector<u32>& lines) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  if (op.out[0] == kSinkRow || (op.in_predicate[0].never() && group.first_pair(mode.descriptors + 2, warp) == 0))
    return;
  const MatrixShape& shape = mode.shape;
  const size_t place = size_t{warp} * kLanes;
  if (!mode.a_registers) {
    const SharedElements a(group, place, group.first_pair(mode.descriptors, warp), shape.a, mode.a);
    a.list_lines(warp % 4 * Tile::kRows, Tile::kRows, shape.sparse ? shape.depth / 2 : shape.depth, lines);
  }
  const SharedElements b(group, place, group.first_pair(mode.descriptors + 2, warp), shape.b, mode.b);
  b.list_lines(0, shape.columns, shape.depth, lines);
}

Rows warpgroup_mma_rows() {
  return {
      {"HGMMA", decode_warpgroup_mma<MatrixFamily::kHalf>, means::warpgroup_product(), R"(
         90a: add.s64 %u0, $o, <0x0|0x4|0x8|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0x4|0x8|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {&f8}, %u0, %u1, 1, 1, 1, <0|1>, <0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k16.<f32.bf16.bf16 {&f8}|f16.f16.f16 {&x4}>, <%u0|{$X4}>, %u1, <1, -1, 1|1, 1, -1|0, 1, 1>, <1=0, 0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, <0x0|0x8>000004000800000; add.s64 %u1, $o, <=0x0|0x8>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k8.f32.tf32.tf32 {&f8}, <%u0|{$F4}>, %u1, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, <0x0|0x4|0x8|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0x4|0x8|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k32.f32.f16.f16 {&f8}, <%u0|{$X4}>, %u1, $z, <=0|1>, 1, 1, 1, <=0, |><0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k16.f32.tf32.tf32 {&f8}, <%u0|{$F4}>, %u1, $Z, <0|1>, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, <0x4000004000800102|0x4002004000800108|0x4000004000800108|0x8000004000800102>; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {&f4}, %u0, %u1, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"QGMMA", decode_warpgroup_mma<MatrixFamily::kQuarter>, means::warpgroup_product(), R"(
         90a: add.s64 %u0, $o, <0x0|0x4>000004000800000; add.s64 %u1, $o, <=0x0|0x4>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k32.<f32|f16>.<e4m3.e4m3|e5m2.e4m3> <1={&f8}|{&x4}>, <%u0|{$Q4}>, %u1, 1, 1, <=1|-1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k64.f32.e4m3.e5m2 {&f8}, <%u0|{$Q4}>, %u1, $z, 0, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"IGMMA", decode_warpgroup_mma<MatrixFamily::kInteger>, means::warpgroup_product(), R"(
         90a: add.s64 %u0, $o, <0x0|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k32<|.satfinite>.s32.<s8.s8|u8.s8> {&r8}, <%u0|{$R4}>, %u1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x8000004000800000; add.s64 %u1, $o, 0x8000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k64.s32.s8.u8 {&r8}, <%u0|{$R4}>, %u1, $z, 0, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"BGMMA", decode_warpgroup_mma<MatrixFamily::kBit>, means::warpgroup_product(), R"(
         90a: add.s64 %u0, $o, <0x0|0x4>000004000800000; add.s64 %u1, $o, <=0x0|0x4>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k256.s32.b1.b1.and.popc {&r8}, <%u0|{$R4}>, %u1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"WARPGROUP", decode_warpgroup, means::sync(Sync::Kind::kWarpgroupArrive)},
  };
}

}  // namespace wg::sm
