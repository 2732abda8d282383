// tcgen05.ld and tcgen05.st, between tensor memory and the registers of a warp.
#include "machine/sm/isa/tcgen05/common.h"
#include "machine/sm/math/formats.h"
#include "machine/sm/table.h"
#include "support/text.h"

namespace wg::sm {
namespace tcgen05 {
namespace {

// Lanes of tensor memory by bits. PTX's 16x32bx2 is two instructions, one for each half of the warp.
enum class Shape : u8 { k32x32, k16x64, k16x128, k16x256, k16x32Low, k16x32High };

// Of tcgen05.ld.red, over the words that each thread loads.
struct Reduction {
  Number number = Number::kNone;
  bool is_minimum = false, is_absolute = false, nan_wins = false;

  u32 of(u32 a, u32 b) const {
    if (number == Number::kF32) {
      const u32 keep = is_absolute ? low_word(kFp32.nan()) : ~0U;
      return low_word(extreme(kFp32, a & keep, b & keep, is_minimum, nan_wins));
    }
    const bool is_less = number == Number::kI32 ? static_cast<i32>(a) < static_cast<i32>(b) : a < b;
    return is_less == is_minimum ? a : b;
  }
};

struct Transfer {
  Decoder::Bracketed address;
  Shape shape = Shape::k32x32;
  bool is_packed = false;  // A register holds the low halves of two columns.
  u8 registers = 0;
  Row first = kZeroRow;
  Reduction reduction;

  u32 lanes() const { return shape == Shape::k32x32 ? 32 : 16; }
  u32 threads() const { return shape == Shape::k16x32Low ? 0xffff : shape == Shape::k16x32High ? 0xffff'0000 : ~0U; }
  u32 columns() const { return registers * count_bits(threads()) / lanes() * (is_packed ? 2 : 1); }

  // How many words a register of a thread lies behind the instruction's first cell.
  u32 offset(u32 thread, u32 index) const {
    const auto at = [&](u32 lane, u32 column) { return lane + column * (is_packed ? 2 : 1) * kTensorLanes; };
    switch (shape) {
      case Shape::k32x32: return at(thread, index);
      case Shape::k16x64: return at(thread / 4 + thread % 2 * 8, thread / 2 % 2 + index * 2);
      case Shape::k16x128: return at(thread / 4 + index % 2 * 8, thread % 4 + index / 2 * 4);
      case Shape::k16x256: return at(thread / 4 + index / 2 % 2 * 8, thread % 4 * 2 + index % 2 + index / 4 * 8);
      default: return at(thread % 16, index);
    }
  }
};

// A warp reaches one quarter of the lanes, by its number. The card ignores the quarter that the address names.
u32* first_cell(const Transfer& mode, const Group& group, unsigned warp, CellUse use) {
  const Cell cell(value_of(group, warp, mode.address));
  const u32 lane = warp % 4 * kLanes + cell.lane % kLanes;
  const std::string_view name = use == CellUse::kRead ? "tcgen05.ld" : "tcgen05.st";
  if (lane % mode.lanes() != 0) {
    throw Fault(Fault::Kind::kTensorMemory,
                text("{} takes {} lanes of tensor memory from lane {}, which is no multiple of that", name,
                     mode.lanes(), cell.lane),
                issuer(group, warp));
  }
  announce(group, warp, name, {.cells = {{use, group.block.rank, cell.column, mode.columns(), lane, mode.lanes()}}});
  return group.block.tensor_memory.column(cell.column) + lane;
}

void reduce(const Op& op, const Transfer& mode, const Group& group, unsigned warp) {
  for (const unsigned thread : SetBits(mode.threads())) {
    const size_t place = warp * kLanes + thread;
    u32 value = group.read(mode.first)[place];
    for (Row row = mode.first + 1; row < mode.first + mode.registers; ++row)
      value = mode.reduction.of(value, group.read(row)[place]);
    group.row(op.out[0])[place] = value;
  }
}

void load_cells(const Op& op, Group& group) {
  const auto mode = op.mode<Transfer>();
  for (const unsigned warp : SetBits(group.warps)) {
    const u32* cells = first_cell(mode, group, warp, CellUse::kRead);
    for (u32 index = 0; index < mode.registers; ++index) {
      u32* words = group.row(static_cast<Row>(mode.first + index)) + size_t{warp} * kLanes;
      if (mode.shape == Shape::k32x32 && !mode.is_packed) {
        std::copy_n(cells + mode.offset(0, index), kLanes, words);
        continue;
      }
      for (const unsigned thread : SetBits(mode.threads())) {
        const u32* cell = cells + mode.offset(thread, index);
        words[thread] = mode.is_packed ? (cell[0] & 0xffff) | cell[kTensorLanes] << 16 : cell[0];
      }
    }
    if (mode.reduction.number != Number::kNone) reduce(op, mode, group, warp);
  }
}

void store_cells(const Op& op, Group& group) {
  const auto mode = op.mode<Transfer>();
  for (const unsigned warp : SetBits(group.warps)) {
    u32* cells = first_cell(mode, group, warp, CellUse::kWrite);
    for (u32 index = 0; index < mode.registers; ++index) {
      const auto row = static_cast<Row>(mode.first == kZeroRow ? kZeroRow : mode.first + index);
      const u32* words = group.read(row) + size_t{warp} * kLanes;
      for (const unsigned thread : SetBits(mode.threads())) {
        u32* cell = cells + mode.offset(thread, index);
        cell[0] = mode.is_packed ? words[thread] & 0xffff : words[thread];
        if (mode.is_packed) cell[kTensorLanes] = words[thread] >> 16;
      }
    }
  }
}

Transfer decode_shape(Decoder& decoder, std::string_view packing) {
  using enum Shape;
  const Shape shape = decoder
                          .choice<Shape>({{"16dp64bit", k16x64},
                                          {"16dp128bit", k16x128},
                                          {"16dp256bit", k16x256},
                                          {"16dp32bit_t0_t15", k16x32Low},
                                          {"16dp32bit_t16_t31", k16x32High}})
                          .value_or(k32x32);
  const u64 repeats = parse_unsigned(decoder.flag_starting("x").value_or("1")).value_or(0);
  const u64 registers = repeats * (shape == k16x256 ? 4 : shape == k16x128 ? 2 : 1);
  if (registers == 0 || registers > 128) Decoder::refuse("its row does not know its shape");
  return {.shape = shape, .is_packed = decoder.flag(packing), .registers = static_cast<u8>(registers)};
}

Reduction decode_reduction(Decoder& decoder) {
  using enum Number;
  auto reduction = decoder.required<Reduction>({{"MIN", {.is_minimum = true}},
                                                {"MAX", {}},
                                                {"MINABS", {.is_minimum = true, .is_absolute = true}},
                                                {"MAXABS", {.is_absolute = true}}});
  reduction.number = decoder.choice<Number>({{"F32", kF32}, {"S32", kI32}}).value_or(kU32);
  reduction.nan_wins = decoder.flag("NAN");
  return reduction;
}

void decode_load(Decoder& decoder) {
  Transfer mode = decode_shape(decoder, "PACK16BIT");
  if (decoder.flag("STAT")) {
    mode.reduction = decode_reduction(decoder);
    decoder.out();
  }
  mode.first = decoder.out(mode.registers);
  mode.address = decoder.in_bracketed_with_offset(1);
  decoder.run(load_cells, mode);
}

void decode_store(Decoder& decoder) {
  Transfer mode = decode_shape(decoder, "EXPAND16BIT");
  mode.address = decoder.in_bracketed_with_offset(1);
  mode.first = decoder.in_registers(mode.registers);
  decoder.run(store_cells, mode);
}

}  // namespace
}  // namespace tcgen05

Rows tensor_load_store_rows() {
  hooks::Meaning meaning = means::access(Pipe::kNone, MemoryUse::Kind::kTensorMemory);
  meaning.needs_whole_warp = true;
  return {{"LDTM", tcgen05::decode_load, meaning}, {"STTM", tcgen05::decode_store, meaning}};
}

}  // namespace wg::sm
