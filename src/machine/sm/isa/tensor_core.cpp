// A step takes exact products and the sum so far, aligns all to the largest exponent, cuts each toward zero, and adds
// them exactly (Xie et al., "MMA-Sim", 2025). Doubles hold every intermediate value without rounding.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/tensor_core.cpp"
#include "machine/sm/isa/tensor_core.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr hn::CappedTag<double, Tile::kColumns> kColumns;
using Line = std::array<double, Tile::kColumns>;

// FP16 rounds to nearest. A zero is always +0.
u32 rounded(double sum, const Accumulation& mode) {
  u64 bits = 0;
  if (mode.to_half) {
    bits = narrow(kFp16, sum);
    return kFp16.magnitude(bits) == 0 ? 0 : low_word(bits);
  }
  bits = truncated_sum(sum);
  if (kFp32.is_finite(bits)) bits &= ~low_mask(23U - mode.result_bits);
  return kFp32.magnitude(bits) == 0 ? 0 : low_word(bits);
}

void float_step(Tile& tile, unsigned row, unsigned first, unsigned end, const Accumulation& mode) {
  Line sums{}, scales{};
  for (unsigned column = 0; column < Tile::kColumns; ++column) {
    const Tile::Factor addend = Tile::factor({32, false, mode.to_half ? kFp16 : kFp32}, tile.sums[row][column]);
    sums[column] = addend.value;
    scales[column] = addend.scale;
  }
  for (size_t at = 0; at < Tile::kColumns; at += hn::Lanes(kColumns)) {
    auto largest = hn::Max(hn::LoadU(kColumns, &scales[at]), hn::Set(kColumns, power_of_two(mode.least_exponent)));
    for (unsigned term = first; term < end; ++term) {
      const auto b = hn::Load(kColumns, &tile.b_scales[tile.a_depths[row][term]][at]);
      largest = hn::Max(largest, hn::Set(kColumns, tile.a[row][term].scale) * b);
    }
    const auto to_fixed = hn::Set(kColumns, power_of_two(mode.fraction_bits)) / largest;
    auto total = hn::Trunc(hn::LoadU(kColumns, &sums[at]) * to_fixed);
    for (unsigned term = first; term < end; ++term) {
      const auto b = hn::Load(kColumns, &tile.b_values[tile.a_depths[row][term]][at]);
      total = total + hn::Trunc(hn::Set(kColumns, tile.a[row][term].value) * b * to_fixed);
    }
    hn::StoreU(total / to_fixed, kColumns, &sums[at]);
  }
  for (unsigned column = 0; column < Tile::kColumns; ++column) tile.sums[row][column] = rounded(sums[column], mode);
}

void integer_row(Tile& tile, unsigned row, const Accumulation& mode) {
  Line sums{};
  for (unsigned term = 0; term < tile.terms; ++term) {
    const double a = tile.a[row][term].value;
    const Line& b = tile.b_values[tile.a_depths[row][term]];
    for (unsigned column = 0; column < Tile::kColumns; ++column) {
      sums[column] += mode.kind == Accumulation::Kind::kXorCount ? std::abs(a - b[column]) : a * b[column];
    }
  }
  for (unsigned column = 0; column < Tile::kColumns; ++column) {
    const i64 sum = static_cast<i32>(tile.sums[row][column]) + static_cast<i64>(sums[column]);
    tile.sums[row][column] =
        static_cast<u32>(mode.kind == Accumulation::Kind::kSaturatingInteger ? IntegerType{}.clamped(sum) : sum);
  }
}

}  // namespace

void multiply_tile(Tile& tile, const Accumulation& mode) {
  for (unsigned row = 0; row < tile.rows; ++row) {
    if (mode.kind != Accumulation::Kind::kFloat) {
      integer_row(tile, row, mode);
      continue;
    }
    for (unsigned first = 0; first < tile.terms; first += mode.step) {
      float_step(tile, row, first, std::min(first + mode.step, tile.terms), mode);
    }
  }
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(multiply_tile);

void multiply(Tile& tile, const Accumulation& mode) { HWY_DYNAMIC_DISPATCH(multiply_tile)(tile, mode); }

Tile::Factor Tile::factor(const ElementType& type, u32 bits) {
  if (!type.format) return {static_cast<double>(IntegerType{type.bits, type.is_signed}.value(bits)), 0};
  const auto of = [](Format format, u64 element) -> Factor {
    element &= low_mask(format.width());
    return {widen(format, element), format.magnitude(element) == 0 ? 0 : power_of_two(format.exponent(element))};
  };
  const Format format = *type.format;
  const unsigned padding = format == kTf32 ? 13 : format == kE2m1 ? 2 : 0;  // FP4 lies in the middle of its byte.
  // The common formats get code with their constants folded in.
  return format == kFp16   ? of(kFp16, bits)
         : format == kFp32 ? of(kFp32, bits)
         : format == kBf16 ? of(kBf16, bits)
                           : of(format, bits >> padding);
}

Accumulation float_accumulation(u32 sm, const ElementType& type, bool to_half, bool sparse, unsigned depth) {
  Accumulation mode{.to_half = to_half};
  if (to_half) mode.least_exponent = -21;
  // Earlier adders are a bit narrower, and stop an exponent sooner (Khattak and Mikaitis, MATLAB-tensor-core).
  if (sm < 90) {
    mode.fraction_bits = 24;
    ++mode.least_exponent;
  }
  // Ampere and Ada run the long shapes as two chained steps.
  if (sm >= 80 && sm < 90) mode.step = static_cast<u8>(std::min(128U / type.bits, sparse ? depth / 2 : depth));
  if (type.bits == 8 && sm < 100) mode.fraction_bits = mode.result_bits = 13;
  return mode;
}

}  // namespace wg::sm
#endif
