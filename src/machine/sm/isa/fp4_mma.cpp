// FP4 has an adder of its own. Each sixteen products are summed exactly and then scaled. Those four sums and C are
// aligned to the largest exponent of C and of the pairs of scales, and cut 35 bits below it (Xie et al., "MMA-Sim").
// Doubles hold every intermediate value without rounding.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/fp4_mma.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/scaled_mma.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr unsigned kGroups = 4, kFractionBits = 35;
constexpr hn::CappedTag<double, Tile::kColumns> kColumns;
constexpr hn::Rebind<float, decltype(kColumns)> kResults;
constexpr hn::Rebind<i16, decltype(kColumns)> kShorts;

// A number for each column.
using Line = i16 __attribute__((vector_size(2 * Tile::kColumns)));
using GroupSums = std::array<Line, kGroups>;
template <class T>
using ByColumn = std::array<T, Tile::kColumns>;
using Scales = std::array<Tile::Factor, kGroups>;

// Each E2M1 number, doubled to make it whole.
constexpr std::array<i16, 16> kDoubled{0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

constexpr auto kUe4m3 = [] {
  std::array<Tile::Factor, 128> scales{};
  for (u32 bits = 1; bits < scales.size(); ++bits)
    scales[bits] = {widen(kE4m3, bits), power_of_two(kE4m3.exponent(bits))};
  return scales;
}();

HWY_INLINE Scales scales_of_groups(const ScaleOperands& operands, u32 word) {
  Scales scales{};
  for (unsigned group = 0; group < kGroups; ++group) {
    const u32 bits = word >> (8 * (group * operands.count / kGroups));
    scales[group] = operands.is_ue4m3 ? kUe4m3[bits & 0x7f] : power_scale(bits);
  }
  return scales;
}

// A sparse row keeps two of every four pairs of elements, and two bits of the metadata place each pair.
template <bool kIsSparse>
HWY_INLINE GroupSums multiply_row(const std::array<const u32*, 4>& a, const u32* metadata, const Line* b,
                                  unsigned row) {
  GroupSums sums{};
  const unsigned quad = row % 8 * 4, upper = row / 8;
#pragma GCC unroll 8
  for (unsigned word = 0; word < 8; ++word) {
    const u32 elements = a[word / 4 * 2 + upper][quad + word % 4];
    const u32 places = metadata[quad + word / 4 * 2 + upper] >> (word % 4 * 8);
#pragma GCC unroll 4
    for (unsigned i = 0; i < 4; ++i) {
      const size_t kept = 4 * word + i, pair = kIsSparse ? kept / 2 * 4 + ((places >> (2 * i)) & 3) : kept;
      sums[word / 2] += b[2 * pair] * kDoubled[(elements >> (8 * i)) & 15] +
                        b[2 * pair + 1] * kDoubled[(elements >> (8 * i + 4)) & 15];
    }
  }
  return sums;
}

struct ColumnScales {
  std::array<ByColumn<double>, kGroups> values, powers;
};

// FP32 is truncated, but overflows to infinity. A zero is always +0.
HWY_INLINE void store_truncated(hn::Vec<decltype(kColumns)> sums, float* results) {
  const auto kept = hn::And(sums, hn::Set(kColumns, as_double(~low_mask(29))));
  hn::StoreU(hn::DemoteTo(kResults, kept + hn::Zero(kColumns)), kResults, results);
  const auto is_normal = hn::Abs(sums) >= hn::Set(kColumns, 0x1p-126);
  if (hn::AllTrue(kColumns, hn::Or(is_normal, sums == hn::Zero(kColumns)))) return;
  ByColumn<double> exact{};
  hn::StoreU(sums, kColumns, exact.data());
  for (size_t i = 0; i < hn::Lanes(kColumns); ++i) results[i] = as_float(truncated_sum(exact[i]));
}

HWY_INLINE void add_groups(const GroupSums& sums, const Scales& a, const ColumnScales& b, ByColumn<float>& results) {
  const auto all = [](double value) WG_INLINE { return hn::Set(kColumns, value); };
  const auto shorts = std::bit_cast<std::array<ByColumn<i16>, kGroups>>(sums);
  for (size_t at = 0; at < Tile::kColumns; at += hn::Lanes(kColumns)) {
    const auto c = hn::PromoteTo(kColumns, hn::LoadU(kResults, &results[at]));
    auto largest = hn::Min(hn::Max(hn::And(c, all(as_double(kFp64.infinity()))), all(0x1p-126)), all(0x1p127));
    for (size_t group = 0; group < kGroups; ++group)
      largest = hn::Max(largest, all(a[group].scale) * hn::LoadU(kColumns, &b.powers[group][at]));
    const auto to_units = all(power_of_two(kFractionBits)) / largest;
    auto units = hn::Trunc(c * to_units);
    for (size_t group = 0; group < kGroups; ++group) {
      const auto whole = hn::PromoteTo(hn::Rebind<i32, decltype(kColumns)>(), hn::LoadU(kShorts, &shorts[group][at]));
      const auto scale = all(a[group].value / 4) * hn::LoadU(kColumns, &b.values[group][at]);
      units = units + hn::Trunc(hn::PromoteTo(kColumns, whole) * scale * to_units);
    }
    store_truncated(units * largest * all(power_of_two(-int{kFractionBits})), &results[at]);
  }
}

// A lane has two neighbouring columns of each of its rows.
HWY_INLINE float& result_of(std::array<ByColumn<float>, Tile::kRows>& results, unsigned index, unsigned lane) {
  return results[index / 2 * 8 + lane / 4][lane % 4 * 2 + index % 2];
}

}  // namespace

void multiply_fp4_for_width(const Fp4Product& product, const Group& group, unsigned warp) {
  const size_t first = size_t{warp} * kLanes;
  const auto lanes = [&](Row row, unsigned index)
                         WG_INLINE { return group.read(static_cast<Row>(row + index)) + first; };
  std::array<Line, 128> b;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for (unsigned index = 0; index < (product.metadata ? 4U : 2U); ++index) {
    const u32* words = lanes(product.b, index);
    for (unsigned lane = 0; lane < kLanes; ++lane) {
#pragma GCC unroll 8
      for (unsigned i = 0; i < 8; ++i)
        b[(index * 4 + lane % 4) * 8 + i][lane / 4] = kDoubled[(words[lane] >> (4 * i)) & 15];
    }
  }
  const ScaleWords words(product.scales, group, warp);
  ColumnScales of_columns{};
  for (unsigned column = 0; column < Tile::kColumns; ++column) {
    const Scales scales = scales_of_groups(product.scales, words.columns[column]);
    for (unsigned i = 0; i < kGroups; ++i) {
      of_columns.values[i][column] = scales[i].value;
      of_columns.powers[i][column] = scales[i].scale;
    }
  }

  std::array<ByColumn<float>, Tile::kRows> results{};
  for (unsigned index = 0; index < 4; ++index) {
    const u32* c = lanes(product.c, index);
    for (unsigned lane = 0; lane < kLanes; ++lane) result_of(results, index, lane) = as_float(c[lane]);
  }
  const std::array a{lanes(product.a, 0), lanes(product.a, 1), lanes(product.a, 2), lanes(product.a, 3)};
  const u32* metadata = lanes(product.metadata.value_or(kZeroRow), 0);
  for (unsigned row = 0; row < Tile::kRows; ++row) {
    const GroupSums sums = product.metadata ? multiply_row<true>(a, metadata, b.data(), row)
                                            : multiply_row<false>(a, metadata, b.data(), row);
    add_groups(sums, scales_of_groups(product.scales, words.rows[row]), of_columns, results[row]);
  }
  for (unsigned index = 0; index < 4; ++index) {
    u32* out = group.row(static_cast<Row>(product.out + index)) + first;
    for (unsigned lane = 0; lane < kLanes; ++lane) out[lane] = bits_of(result_of(results, index, lane));
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(multiply_fp4_for_width);

void multiply_fp4(const Fp4Product& product, const Group& group, unsigned warp) {
  HWY_DYNAMIC_DISPATCH(multiply_fp4_for_width)(product, group, warp);
}

}  // namespace wg::sm
#endif
