// Products of packed FP4 have a wider adder than the others. It sums groups of terms exactly, and cuts each group
// toward zero. The widths and groups are those that sf-tensor/tcgen05 measured on a B200. Doubles hold every value.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tcgen05/fp4_sums.cpp"
#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"
#include "machine/sm/isa/tcgen05/factors.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

using tcgen05::kMostScales;
using tcgen05::kStripLines;
using tcgen05::ProductShape;
using tcgen05::Strip;

using Scales = std::array<Tile::Factor, kMostScales>;

// How far below the largest term, the largest scale and C the adder reaches.
constexpr double kTermWindow = 0x1p-39, kScaleWindow = 0x1p-35, kAddendWindow = 0x1p-35;

double cut(double value, double quantum) { return std::trunc(value / quantum) * quantum; }

Scales scales_of(const ProductShape& shape, const Strip& strip, u32 line) {
  Scales scales{};
  for (u32 i = 0; i < shape.scales; ++i) scales[i] = strip.scale(shape, i, line);
  return scales;
}

// The terms of one element of D, with their scales.
struct Terms {
  Terms(const ProductShape& shape, const Strip& a, u32 row, const Strip& b, u32 column) : count(shape.terms()) {
    const Scales of_a = scales_of(shape, a, row), of_b = scales_of(shape, b, column);
    for (u32 term = 0; term < count; ++term) {
      const u32 k = shape.is_sparse ? a.depths[term][row] : term, block = term * shape.scales / count;
      const double scale = of_a[block].scale * of_b[block].scale;
      values[term] = double{a.values[term][row]} * b.values[k][column] * of_a[block].value * of_b[block].value;
      powers[term] = double{a.powers[term][row]} * b.powers[k][column] * scale;
      if (powers[term] != 0) largest_scale = std::max(largest_scale, scale);
    }
  }

  double sum(u32 first, u32 size) const { return std::accumulate(&values[first], &values[first] + size, 0.0); }
  double largest(u32 first, u32 size) const { return *std::max_element(&powers[first], &powers[first] + size); }

  u32 count;
  std::array<double, tcgen05::kMostTerms> values{}, powers{};
  double largest_scale = 0;
};

[[gnu::noinline]] u32 add_by_definition(const ProductShape& shape, const Terms& terms, u32 addend) {
  const Tile::Factor c = Tile::factor({32, false, kFp32}, addend);
  const double largest = terms.largest(0, terms.count), plain = terms.sum(0, terms.count) + c.value;
  if (!std::isfinite(plain) || largest == 0) return truncated_sum(plain);
  const bool is_c_largest = c.scale >= largest;
  const double quantum =
      is_c_largest ? c.scale * kAddendWindow : std::max(largest * kTermWindow, terms.largest_scale * kScaleWindow);
  const u32 group = shape.has_power_scales ? 16 : !is_c_largest ? 4 : shape.is_sparse ? 32 : 16;
  double total = cut(c.value, quantum);
  for (u32 first = 0; first < terms.count; first += group) {
    const bool is_below_c = shape.has_power_scales && c.scale != 0 && c.scale >= terms.largest(first, group);
    total += cut(is_below_c ? cut(terms.sum(first, group), c.scale * kAddendWindow) : terms.sum(first, group), quantum);
  }
  return truncated_sum(total);
}

// The scales of a strip's lines, and the range of their powers.
struct StripScales {
  StripScales(const ProductShape& shape, const Strip& strip) {
    for (u32 line = 0; line < kStripLines; ++line) {
      for (u32 i = 0; i < shape.scales; ++i) {
        const Tile::Factor scale = strip.scale(shape, i, line);
        values[i][line] = scale.value;
        most[line] = std::max(most[line], scale.scale);
        if (scale.scale != 0) least[line] = least[line] == 0 ? scale.scale : std::min(least[line], scale.scale);
      }
    }
  }

  std::array<std::array<double, kStripLines>, kMostScales> values{};
  std::array<double, kStripLines> least{}, most{};
};

using Totals = std::array<double, kStripLines>;

// The products of one block add up exactly in a float.
template <bool kIsSparse>
void add_blocks(const ProductShape& shape, const Strip& a, const StripScales& of_a, const Strip& b,
                const StripScales& of_b, u32 column, Totals& totals) {
  const u32 block_terms = shape.terms() / shape.scales;
  for (u32 block = 0; block < shape.scales; ++block) {
    alignas(64) std::array<float, kStripLines> sums{};
    for (u32 row = 0; row < kStripLines; row += kWidth) {
      std::array<Floats, 4> parts{};
      for (u32 first = block * block_terms; first < (block + 1) * block_terms; first += parts.size()) {
#pragma GCC unroll 4
        for (u32 i = 0; i < parts.size(); ++i) {
          const hn::Rebind<u8, decltype(kU32)> bytes;
          const Vector places = hn::ShiftLeft<4>(hn::PromoteTo(kU32, hn::LoadU(bytes, &a.depths[first + i][row])));
          const Floats element = kIsSparse ? hn::GatherIndex(kF32, &b.values[0][column], as_signed(places))
                                           : hn::Set(kF32, b.values[first + i][column]);
          parts[i] = hn::MulAdd(hn::Load(kF32, &a.values[first + i][row]), element, parts[i]);
        }
      }
      hn::Store(parts[0] + parts[1] + (parts[2] + parts[3]), kF32, &sums[row]);
    }
    for (u32 row = 0; row < kStripLines; ++row)
      totals[row] += sums[row] * of_a.values[block][row] * of_b.values[block][column];
  }
}

}  // namespace

// Where no term has a bit below the adder's reach, nothing is cut, and the result is that of the exact sum.
void add_packed_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns,
                        u32* sums) {
  // Of a product of two elements and two scales, over the powers of those scales; of C, over its own.
  constexpr double kLowestTermBit = 0x1p-8, kLowestAddendBit = 0x1p-23;
  const StripScales of_a(shape, a);
  std::optional<StripScales> of_b;
  for (u32 i = 0; i < columns; ++i) {
    const Strip& strip = b[(first_column + i) / kStripLines];
    const u32 column = (first_column + i) % kStripLines;
    if (i == 0 || column == 0) of_b.emplace(shape, strip);
    u32* cells = sums + size_t{i} * kTensorLanes;
    Totals totals{};
    (shape.is_sparse ? add_blocks<true> : add_blocks<false>)(shape, a, of_a, strip, *of_b, column, totals);

    std::array<u32, kStripLines> results{}, are_exact{};
    for (u32 row = 0; row < kStripLines; ++row) {
      const double power = as_float(cells[row] & low_word(kFp32.infinity())), sum = totals[row] + as_float(cells[row]);
      const double quantum = std::max(power, of_a.most[row] * of_b->most[column]) * kAddendWindow;
      const bool keeps_terms = of_a.least[row] * of_b->least[column] * kLowestTermBit >= quantum;
      const bool keeps_addend = cells[row] == 0 || power * kLowestAddendBit >= quantum;
      const bool is_normal = sum == 0 || (std::abs(sum) >= 0x1p-126 && std::abs(sum) < 0x1p128);
      are_exact[row] = keeps_terms && keeps_addend && is_normal;
      results[row] = bits_of(static_cast<float>(as_double(bits_of(sum) & ~low_mask(52 - 23))));
    }
    for (u32 row = 0; row < kStripLines; ++row)
      cells[row] =
          are_exact[row] != 0 ? results[row] : add_by_definition(shape, {shape, a, row, strip, column}, cells[row]);
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(add_packed_product);

void tcgen05::add_fp4_product(const ProductShape& shape, const Strip& a, const Strip* b, u32 first_column, u32 columns,
                              u32* sums) {
  HWY_DYNAMIC_DISPATCH(add_packed_product)(shape, a, b, first_column, columns, sums);
}

}  // namespace wg::sm
#endif
