// A warp does four products of 8 x 4 by 4 x 8. Product q belongs to lanes 4q to 4q + 3 and the four that are 16 above.
// Each instruction is one step, which makes two of the result's registers.
#include "machine/sm/isa/quad_pair_mma.h"

#include "machine/sm/isa/fragments.h"
#include "machine/sm/isa/tensor_core.h"

namespace wg::sm {
namespace {

struct Step {
  Accumulation accumulation;
  Row a, b, c;
  bool a_by_rows, b_by_columns, c_is_half;
  u8 index;
};

// Where the nth element that a step makes lies, for one of a product's eight lanes.
std::pair<unsigned, unsigned> result_position(const Step& step, unsigned member, unsigned n) {
  if (step.accumulation.to_half) return {member, 4U * step.index + n};
  return {(member & 5) + 2 * (step.index % 2U), 4 * (step.index / 2U) + (member & 2) + n};
}

void multiply_one(const Op& op, const Group& group, size_t first_place) {
  const auto step = op.mode<Step>();
  const bool to_half = step.accumulation.to_half;
  const auto word = [&](Row first, unsigned index, unsigned member) -> u32& {
    return group.row(static_cast<Row>(first + index))[first_place + member % 4 + member / 4 * 16];
  };
  const auto half = [&](Row first, unsigned n, unsigned member) {
    return (word(first, n / 2, member) >> (16 * (n % 2))) & 0xffff;
  };
  // A lane holds either a whole line across the depth, or four lines at one depth.
  const auto factor = [&](Row first, bool whole_lines, unsigned line, unsigned k) {
    return Tile::factor({16, false, kFp16}, whole_lines ? half(first, k, line) : half(first, line % 4, (line & 4) + k));
  };

  Tile tile;  // NOLINT(cppcoreguidelines-pro-type-member-init): it is large, and is filled before it is read.
  tile.rows = 8;
  tile.terms = 4;
  tile.sums = {};
  const unsigned results = to_half ? 4 : 2;
  for (unsigned member = 0; member < 8; ++member) {
    for (unsigned k = 0; k < tile.terms; ++k) {
      tile.a[member][k] = factor(step.a, step.a_by_rows, member, k);
      tile.a_depths[member][k] = static_cast<u8>(k);
      tile.set_b(k, member, factor(step.b, step.b_by_columns, member, k));
    }
    for (unsigned n = 0; n < results; ++n) {
      const auto [row, column] = result_position(step, member, n);
      const u32 addend = step.c_is_half ? half(step.c, column % 4, row) : word(step.c, n, member);
      tile.sums[row][column] = step.c_is_half && !to_half ? low_word(convert(kFp32, kFp16, addend)) : addend;
    }
  }
  multiply(tile, step.accumulation);
  for (unsigned member = 0; member < 8; ++member) {
    for (unsigned index = 0; index < 2; ++index) {
      const auto [row, column] = result_position(step, member, to_half ? 2 * index : index);
      word(op.out[0], index, member) = tile.sums[row][column] | (to_half ? tile.sums[row][column + 1] << 16 : 0);
    }
  }
}

void multiply_quad_pairs(const Op& op, Group& group) {
  for (const unsigned warp : SetBits(group.warps)) {
    for (unsigned product = 0; product < 4; ++product) multiply_one(op, group, warp * kLanes + 4 * product);
  }
}

bool decode_is_by_rows(Decoder& decoder) {
  const std::optional<bool> by_rows = decoder.suffix_choice<bool>({{"ROW", true}, {"COL", false}});
  if (!by_rows) Decoder::refuse("a factor has no layout");
  return *by_rows;
}

}  // namespace

void decode_quad_pair_mma(Decoder& decoder) {
  const auto is_half = [&] { return decoder.required<bool>({{"F16", true}, {"F32", false}}); };
  Step step{.accumulation = float_accumulation(decoder.position().sm, {16, false, kFp16}, is_half(), false, 4)};
  step.c_is_half = is_half();
  step.index = decoder.required<u8>({{"STEP0", 0}, {"STEP1", 1}, {"STEP2", 2}, {"STEP3", 3}});
  if (step.accumulation.to_half && (!step.c_is_half || step.index > 1))
    Decoder::refuse("its row does not know this step for these types");
  declare_product(decoder, {.rows = 8, .depth = 4}, Number::kF16,
                  step.accumulation.to_half ? Number::kF16 : Number::kF32);
  decoder.effects().needs_whole_warp = false;  // Each pair of quads has a product of its own.
  decoder.out(2);
  step.a = decoder.in_registers(2);
  step.a_by_rows = decode_is_by_rows(decoder);
  step.b = decoder.in_registers(2);
  step.b_by_columns = !decode_is_by_rows(decoder);
  step.c = decoder.in_registers(2);
  decoder.run(multiply_quad_pairs, step);
}

}  // namespace wg::sm
