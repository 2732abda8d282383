// FP4 has an adder of its own. Each sixteen products are summed exactly and then scaled. Those four sums and C are
// aligned to the largest exponent of C and of the pairs of scales, and cut 35 bits below it (Xie et al., "MMA-Sim").
#include "machine/sm/isa/scaled_mma.h"

#include <cmath>

namespace wg::sm {
namespace {

constexpr unsigned kGroups = 4, kFractionBits = 35;

// A number for each column.
using Line = i16 __attribute__((vector_size(2 * Tile::kColumns)));
using GroupSums = std::array<Line, kGroups>;
// Each E2M1 number, doubled to make it whole.
constexpr std::array<i16, 16> kDoubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

Tile::Factor power_scale(u32 bits) {
  const double power = power_of_two(static_cast<int>(bits & 0xff) - 127);
  return {(bits & 0xff) == 0xff ? std::nan("") : power, power};
}

using Scales = std::array<Tile::Factor, kGroups>;

Scales scales_of_groups(const ScaleOperands& operands, u32 word) {
  Scales scales{};
  for (unsigned group = 0; group < kGroups; ++group) {
    const u32 bits = word >> (8 * (group * operands.count / kGroups));
    scales[group] = operands.is_ue4m3 ? Tile::factor({8, false, kE4m3}, bits & 0x7f) : power_scale(bits);
  }
  return scales;
}

// FP32 is truncated, but overflows to infinity. A zero is always +0.
u32 truncated(double sum) {
  const double size = std::abs(sum);
  if (size >= 0x1p-126) return bits_of(static_cast<float>(as_double(bits_of(sum) & ~low_mask(29))));
  const u64 bits = narrow(kFp32, sum, Rounding::kZero);
  return kFp32.magnitude(bits) == 0 ? 0 : low_word(bits);
}

u32 add_groups(const GroupSums& sums, unsigned column, const Scales& a, const Scales& b, u32 addend) {
  const double c = as_float(addend);
  std::array<double, kGroups> terms{};
  double largest = std::max<double>(as_float(addend & 0x7f80'0000), 0x1p-126), rough = c;
  for (unsigned group = 0; group < kGroups; ++group) {
    rough += terms[group] = sums[group][column] * 0.25 * a[group].value * b[group].value;
    largest = std::max(largest, a[group].scale * b[group].scale);
  }
  if (!std::isfinite(rough)) return std::isnan(rough) ? low_word(kFp32.nan()) : addend;
  const double unit = largest * power_of_two(-int{kFractionBits}), to_units = 1 / unit;
  auto units = static_cast<i64>(c * to_units);
  for (const double term : terms) units += static_cast<i64>(term * to_units);
  return truncated(static_cast<double>(units) * unit);
}

class Fp4Registers {
 public:
  Fp4Registers(const Fp4Product& product, const Group& group, unsigned warp)
      : product_(product), group_(group), first_(size_t{warp} * kLanes) {
    for (unsigned index = 0; index < (product.metadata ? 4U : 2U); ++index) {
      const u32* words = lanes(product.b, index);
      for (unsigned lane = 0; lane < kLanes; ++lane) {
        for (unsigned i = 0; i < 8; ++i)
          b_[(index * 4 + lane % 4) * 8 + i][lane / 4] = kDoubled[(words[lane] >> (4 * i)) & 15];
      }
    }
  }

  const u32* lanes(Row first, unsigned index) const {
    return group_.read(first == kZeroRow ? first : static_cast<Row>(first + index)) + first_;
  }

  // A sparse row keeps two of every four pairs of elements, and two bits of the metadata place each pair.
  GroupSums multiply_row(unsigned row) const {
    GroupSums sums{};
    const unsigned quad = row % 8 * 4, upper = row / 8;
    for (unsigned word = 0; word < 8; ++word) {
      const u32 elements = lanes(product_.a, word / 4 * 2 + upper)[quad + word % 4];
      const u32 places =
          product_.metadata ? lanes(*product_.metadata, 0)[quad + word / 4 * 2 + upper] >> (word % 4 * 8) : 0;
#pragma GCC unroll 4
      for (unsigned i = 0; i < 4; ++i) {
        const unsigned kept = 4 * word + i, pair = product_.metadata ? kept / 2 * 4 + ((places >> (2 * i)) & 3) : kept;
        sums[word / 2] += b_[2 * size_t{pair}] * kDoubled[(elements >> (8 * i)) & 15] +
                          b_[2 * pair + 1] * kDoubled[(elements >> (8 * i + 4)) & 15];
      }
    }
    return sums;
  }

 private:
  const Fp4Product& product_;
  const Group& group_;
  size_t first_;
  std::array<Line, 128> b_{};
};

}  // namespace

// The selectors choose a first byte, and the lanes of each quad that hold the scales: two for A's rows, and one for B.
ScaleWords::ScaleWords(const ScaleOperands& operands, const Group& group, unsigned warp) {
  const u32 selectors = group.first_value(operands.selectors, warp);
  const u32 *a = group.read(operands.a) + size_t{warp} * kLanes, *b = group.read(operands.b) + size_t{warp} * kLanes;
  for (size_t row = 0; row < rows.size(); ++row)
    rows[row] = a[row % 8 * 4 + 2 * field(selectors, 2, 2) + row / 8] >> (8 * field(selectors, 1, 0));
  for (size_t column = 0; column < columns.size(); ++column)
    columns[column] = b[column * 4 + field(selectors, 6, 5)] >> (8 * field(selectors, 4, 3));
}

void apply_scales(const ScaleWords& scales, unsigned depth, Tile& tile) {
  for (unsigned row = 0; row < tile.rows; ++row) {
    const Tile::Factor by = power_scale(scales.rows[row]);
    for (Tile::Factor& element : std::span(tile.a[row]).first(tile.terms))
      element = {element.value * by.value, element.scale * by.scale};
  }
  for (unsigned column = 0; column < Tile::kColumns; ++column) {
    const Tile::Factor by = power_scale(scales.columns[column]);
    for (unsigned k = 0; k < depth; ++k)
      tile.set_b(k, column, {tile.b_values[k][column] * by.value, tile.b_scales[k][column] * by.scale});
  }
}

void multiply_fp4(const Fp4Product& product, const Group& group, unsigned warp) {
  const Fp4Registers registers(product, group, warp);
  const ScaleWords words(product.scales, group, warp);
  std::array<Scales, Tile::kColumns> of_columns{};
  for (unsigned column = 0; column < Tile::kColumns; ++column)
    of_columns[column] = scales_of_groups(product.scales, words.columns[column]);
  std::array<std::array<u32, kLanes>, 4> results{};
  for (unsigned index = 0; index < results.size(); ++index)
    std::copy_n(registers.lanes(product.c, index), kLanes, results[index].begin());
  for (unsigned row = 0; row < Tile::kRows; ++row) {
    const GroupSums sums = registers.multiply_row(row);
    const Scales of_row = scales_of_groups(product.scales, words.rows[row]);
    for (unsigned column = 0; column < Tile::kColumns; ++column) {
      u32& sum = results[row / 8 * 2 + column % 2][row % 8 * 4 + column / 2];
      sum = add_groups(sums, column, of_row, of_columns[column], sum);
    }
  }
  for (unsigned index = 0; index < results.size(); ++index)
    store(group.row(static_cast<Row>(product.out + index)) + size_t{warp} * kLanes, results[index]);
}

}  // namespace wg::sm
