// Matrix multiplication by four warps, with B and perhaps A in shared memory. Each warp works out its own 16 rows.
#include "sm/access.h"
#include "sm/isa/fragments.h"
#include "sm/isa/per_lane.h"
#include "sm/tensor_map.h"

namespace wg::sm {
namespace {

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
};

// A matrix as a descriptor lays it out: core matrices of eight 16-byte lines, whose lines a swizzle joins into rows
// of 32, 64 or 128 bytes. Lines run along the depth, or across it if the matrix is transposed.
class SharedMatrix {
 public:
  SharedMatrix(const Group& group, size_t place, u64 descriptor, const ElementType& type, SharedOperand operand)
      : group_(group),
        place_(place),
        type_(type),
        operand_(operand),
        start_(low_word(field(descriptor, 13, 0)) << 4),
        leading_(low_word(field(descriptor, 29, 16)) << 4),
        stride_(low_word(field(descriptor, 45, 32)) << 4),
        phase_(low_word(field(descriptor, 51, 49)) << 7),
        swizzle_((4 - low_word(field(descriptor, 63, 62))) % 4) {}

  Tile::Factor at(unsigned index, unsigned k) const {
    const u32 span = 16U << swizzle_;
    const u32 along = (operand_.transposed ? index : k) * type_.bits / 8, across = operand_.transposed ? k : index;
    const bool exchanged = operand_.transposed && swizzle_ == 0;
    const u32 offset = along % span + along / span * (exchanged ? stride_ : leading_) + across % 8 * span +
                       across / 8 * (exchanged ? leading_ : stride_);
    const u32 address = swizzled(start_ + offset - phase_, swizzle_) + phase_;
    const u32 word_address = address & ~3U;
    const u8* memory = word_address + u64{4} <= group_.launch.shared_bytes
                           ? group_.block.shared() + word_address
                           : locate(group_, {Space::kShared, AccessKind::kLoad, 4}, word_address, place_).data;
    Tile::Factor factor = Tile::factor(type_, load<u32>(memory) >> (address % 4 * 8 + k * type_.bits % 8));
    if (operand_.negated) factor.value = -factor.value;
    return factor;
  }

 private:
  const Group& group_;
  size_t place_;
  ElementType type_;
  SharedOperand operand_;
  u32 start_, leading_, stride_, phase_;
  unsigned swizzle_;
};

void multiply_matrices(const Op& op, Group& group) {
  const WarpgroupMma& mode = *op.mode<const WarpgroupMma*>();
  const MatrixShape& shape = mode.shape;
  for (const unsigned warp : SetBits(group.warps)) {
    const size_t place = size_t{warp} * kLanes;
    WarpTile registers(group, warp, shape, mode.sparsity);
    Tile& tile = registers.tile;
    if (mode.a_registers) {
      registers.read_a(*mode.a_registers);
    } else {
      const SharedMatrix a(group, place, group.first_pair(mode.descriptors, warp), shape.a, mode.a);
      for (unsigned row = 0; row < Tile::kRows; ++row) {
        for (unsigned term = 0; term < tile.terms; ++term) tile.a[row][term] = a.at(warp % 4 * Tile::kRows + row, term);
      }
    }
    const SharedMatrix b(group, place, group.first_pair(mode.descriptors + 2, warp), shape.b, mode.b);
    const bool accumulates = group.predicate(op.in_predicate[0], warp) != 0 && mode.c.first != kZeroRow;
    for (unsigned first = 0; first < shape.columns; first += Tile::kColumns) {
      for (unsigned column = 0; column < Tile::kColumns; ++column) {
        for (unsigned k = 0; k < shape.depth; ++k) tile.set_b(k, column, b.at(first + column, k));
      }
      const unsigned skipped = first / Tile::kColumns * shape.sum_registers();
      registers.read_sums({accumulates ? static_cast<Row>(mode.c.first + skipped) : kZeroRow});
      multiply(tile, shape.accumulation);
      registers.write_sums(static_cast<Row>(op.out[0] + skipped));
    }
  }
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
  if (decoder.operands_left() > 0 && decoder.name() != "gsb0")
    Decoder::refuse("its row knows only the scoreboard gsb0");
  decoder.run_by_pointer(multiply_matrices, mode);
}

// Once a warp has waited, the whole warpgroup's product is done: one thread may then hand the operands back.
void wait_for_warpgroup(const Op& /*op*/, Group& group) {
  group.dissolve();
  for (const unsigned warp : SetBits(group.warps)) {
    const auto barrier = static_cast<u8>(Block::kWarpgroupBarrier + warp / 4);
    group.block.warps[warp].park({group.lanes[warp], group.pc + 1, Wait::kBarrier, barrier});
    group.block.arrive(barrier, warp, group.lanes[warp], 4);
    group.block.settle(warp);
  }
}

void decode_warpgroup(Decoder& decoder) {
  const bool waits = decoder.required<bool>({{"ARRIVE", false}, {"DEPBAR", true}});
  if (waits) decoder.require("LE");
  decoder.skip_operands();
  decoder.run(waits ? wait_for_warpgroup : do_nothing);
}

}  // namespace

Rows warpgroup_mma_rows() {
  return {
      {"HGMMA", decode_warpgroup_mma<MatrixFamily::kHalf>, R"(
         90a: add.s64 %u0, $o, <0x0|0x4|0x8|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0x4|0x8|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k16.f32.f16.f16 {&f8}, %u0, %u1, 1, 1, 1, <0|1>, <0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k16.<f32.bf16.bf16 {&f8}|f16.f16.f16 {&x4}>, <%u0|{$X4}>, %u1, <1, -1, 1|1, 1, -1|0, 1, 1>, <1=0, 0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, <0x0|0x8>000004000800000; add.s64 %u1, $o, <=0x0|0x8>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k8.f32.tf32.tf32 {&f8}, <%u0|{$F4}>, %u1, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, <0x0|0x4|0x8|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0x4|0x8|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k32.f32.f16.f16 {&f8}, <%u0|{$X4}>, %u1, $z, <=0|1>, 1, 1, 1, <=0, |><0|1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k16.f32.tf32.tf32 {&f8}, <%u0|{$F4}>, %u1, $Z, <0|1>, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, <0x4000004000800102|0x4002004000800108|0x4000004000800108|0x8000004000800102>; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {&f4}, %u0, %u1, 1, 1, 1, 0, 0; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"QGMMA", decode_warpgroup_mma<MatrixFamily::kQuarter>, R"(
         90a: add.s64 %u0, $o, <0x0|0x4>000004000800000; add.s64 %u1, $o, <=0x0|0x4>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k32.<f32|f16>.<e4m3.e4m3|e5m2.e4m3> <1={&f8}|{&x4}>, <%u0|{$Q4}>, %u1, 1, 1, <=1|-1>; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x4000004000800000; add.s64 %u1, $o, 0x4000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k64.f32.e4m3.e5m2 {&f8}, <%u0|{$Q4}>, %u1, $z, 0, 1, 1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"IGMMA", decode_warpgroup_mma<MatrixFamily::kInteger>, R"(
         90a: add.s64 %u0, $o, <0x0|0xc>000004000800000; add.s64 %u1, $o, <=0x0|0xc>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k32<|.satfinite>.s32.<s8.s8|u8.s8> {&r8}, <%u0|{$R4}>, %u1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;
         90a: add.s64 %u0, $o, 0x8000004000800000; add.s64 %u1, $o, 0x8000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sp.sync.aligned.m64n16k64.s32.s8.u8 {&r8}, <%u0|{$R4}>, %u1, $z, 0, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"BGMMA", decode_warpgroup_mma<MatrixFamily::kBit>, R"(
         90a: add.s64 %u0, $o, <0x0|0x4>000004000800000; add.s64 %u1, $o, <=0x0|0x4>000004000800100; wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n16k256.s32.b1.b1.and.popc {&r8}, <%u0|{$R4}>, %u1, 1; wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;)"},
      {"WARPGROUP", decode_warpgroup},
  };
}

}  // namespace wg::sm
