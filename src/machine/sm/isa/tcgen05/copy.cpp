#include "machine/sm/isa/tcgen05/copy.h"

#include "machine/sm/isa/tcgen05/common.h"
#include "machine/sm/isa/tcgen05/shared_matrix.h"
#include "machine/sm/table.h"

namespace wg::sm {
namespace tcgen05 {
namespace {

constexpr u32 kShiftedColumns = 8, kLineWords = kLineBytes / 4;

struct CopyShape {
  u8 rows = 128, lines = 2;       // Of the source.
  bool pairs_neighbours = false;  // The two quarters that get the same rows are 0 and 1, and not 0 and 2.

  std::optional<u32> row_for(u32 lane, u32 first_lane) const {
    if (rows == 4) return lane % 32 == first_lane % 32 ? std::optional(lane / 32) : std::nullopt;
    return pairs_neighbours ? lane % 32 + lane / 64 * 32 : lane % rows;
  }
};

struct Copy {
  Decoder::Bracketed to;
  Row descriptor = kZeroRow;
  CopyShape shape;
  u8 element_bits = 8;  // Sixteen narrower ones are packed at the start of a line, and each gets a byte.
  bool is_pair = false;
};

// FP4 lies in the middle of its byte.
u128 unpacked(u128 line, unsigned bits) {
  if (bits == 8) return line;
  u128 bytes = 0;
  for (unsigned i = 0; i < 16; ++i) bytes |= (line >> (i * bits) & low_mask(bits)) << (8 * i + 6 - bits);
  return bytes;
}

void copy_to(const Block& block, const Copy& mode, const SharedMatrix& from, Cell to) {
  for (u32 lane = 0; lane < kTensorLanes; ++lane) {
    const std::optional<u32> row = mode.shape.row_for(lane, to.lane);
    for (u32 line = 0; row && line < mode.shape.lines; ++line) {
      const u128 bytes = unpacked(from.line(block, line, *row), mode.element_bits);
      for (u32 word = 0; word < kLineWords; ++word)
        block.tensor_memory.column(to.column + line * kLineWords + word)[lane] = static_cast<u32>(bytes >> (32 * word));
    }
  }
}

void copy(const Op& op, Group& group) {
  const auto mode = op.mode<Copy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const std::vector<Block*> blocks = blocks_of(group, warp, mode.is_pair);
    const SharedMatrix from("tcgen05.cp", group.first_pair(mode.descriptor, warp), false, issuer(group, warp));
    const Cell to(value_of(group, warp, mode.to));
    hooks::TensorWork work{.blocks = static_cast<u8>(blocks.size())};
    for (const Block* block : blocks) {
      work.cells.push_back({CellUse::kWrite, block->rank, to.column, mode.shape.lines * kLineWords});
      from.list_lines(*block, mode.shape.lines, mode.shape.rows, work.lines[0]);
    }
    announce(group, warp, "tcgen05.cp", work);
    issue(group, warp, [=] {
      for (const Block* block : blocks) copy_to(*block, mode, from, to);
    });
  }
}

void decode_copy(Decoder& decoder) {
  decoder.require("T");
  decoder.require("S");
  Copy mode{.to = decoder.in_bracketed_with_offset(1), .descriptor = decoder.in_bracketed(2)};
  mode.is_pair = decoder.flag("2CTA");
  mode.shape = decoder
                   .choice<CopyShape>({{"4dp256bit", {4, 2}},
                                       {"128dp128bit", {128, 1}},
                                       {"2x64dp128bit_lw02_lw13", {64, 1}},
                                       {"2x64dp128bit_lw01_lw23", {64, 1, true}},
                                       {"4x32dp128bit", {32, 1}}})
                   .value_or(CopyShape{});
  mode.element_bits = decoder.choice<u8>({{"U6x16P32", 6}, {"U4x16P64", 4}}).value_or(8);
  decoder.run(copy, mode);
}

void shift(const Op& op, Group& group) {
  const auto mode = op.mode<Copy>();
  for (const unsigned warp : SetBits(group.warps)) {
    const std::vector<Block*> blocks = blocks_of(group, warp, mode.is_pair);
    const Cell cell(value_of(group, warp, mode.to));
    hooks::TensorWork work{.blocks = static_cast<u8>(blocks.size())};
    for (const Block* block : blocks)
      work.cells.push_back({CellUse::kAccumulate, block->rank, cell.column, kShiftedColumns});
    announce(group, warp, "tcgen05.shift", work);
    issue(group, warp, [=] {
      for (const Block* block : blocks) shift_down(block->tensor_memory, cell.column);
    });
  }
}

void decode_shift(Decoder& decoder) {
  decoder.require("DOWN");
  decoder.run(shift, Copy{.to = decoder.in_bracketed_with_offset(1), .is_pair = decoder.flag("2CTA")});
}

}  // namespace

void shift_down(const TensorMemory& memory, u32 first_column) {
  for (u32* lanes = memory.column(first_column); lanes != memory.column(first_column + kShiftedColumns);
       lanes += kLanes)
    std::shift_left(lanes, lanes + kLanes, 1);
}

}  // namespace tcgen05

Rows tensor_memory_copy_rows() {
  return {{"UTCCP", tcgen05::decode_copy, means::tensor_work()},
          {"UTCSHIFT", tcgen05::decode_shift, means::tensor_work()}};
}

}  // namespace wg::sm
