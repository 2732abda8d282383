// One step of tensor_core.h, in vectors. A product of two elements is exact as a float, and a step's aligned terms are
// whole numbers that fit a word.
#include "machine/sm/isa/narrow_floats-inl.h"
#include "machine/sm/isa/tensor_core.h"

#if defined(WARPGLASS_TENSOR_STEP_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPGLASS_TENSOR_STEP_INL_H
#undef WARPGLASS_TENSOR_STEP_INL_H
#else
#define WARPGLASS_TENSOR_STEP_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {

// Within these exponents no step overflows or is subnormal.
constexpr int kFactorLimit = 50, kSumLimit = 2 * kFactorLimit;

struct Factor {
  Vector value, scale;
};

HWY_INLINE Vector scale_of(Vector value, Vector least_scale) {
  return hn::IfThenZeroElse(value + value == splat(0), hn::Max(value & splat(kFloatExponent), least_scale));
}

template <Format kFormat>
HWY_INLINE Factor factor_of(Vector bits) {
  const Vector value = kFormat == kFp32 ? bits : widened<kFormat>(bits);
  return {value, scale_of(value, splat(float_power(kFormat.min_exponent())))};
}

// How many binades a moderate scale is below the greatest, or 255 for zero. That of a product is the sum of two, so one
// addition of bytes serves four products.
HWY_INLINE Vector shortfall_of(Vector scale) {
  return hn::IfThenElse(scale == splat(0), splat(0xff), splat(127 + kFactorLimit) - hn::ShiftRight<23>(scale));
}

constexpr hn::Repartition<u8, WordTag> kU8;

HWY_INLINE auto product_shortfalls(Vector a, Vector b) {
  return hn::SaturatedAdd(hn::BitCast(kU8, a), hn::BitCast(kU8, b));
}

// As their bits, of FP32 or FP16.
using Sums = std::array<Vector, 4>;

// For each sum, the bits of the largest scale among its products. Any negative word stands for zero.
using ProductScales = std::array<Vector, 4>;

// `shortfalls(term)` has a byte for each sum.
template <class Shortfalls>
HWY_INLINE ProductScales largest_scales(Shortfalls shortfalls, size_t first, size_t end) {
  auto least = hn::Set(kU8, 0xff);
  for (size_t term = first; term < end; term += 2)
    least = hn::Min(least, hn::Min(shortfalls(term), shortfalls(term + 1)));
  const auto scale = [](Vector in_exponent)
                         WG_INLINE { return splat(float_power(kSumLimit)) - (in_exponent & splat(kFloatExponent)); };
  const Vector bytes = as_words(least);
  return {scale(hn::ShiftLeft<23>(bytes)), scale(hn::ShiftLeft<15>(bytes)), scale(hn::ShiftLeft<7>(bytes)),
          scale(hn::ShiftRight<1>(bytes))};
}

// Adds the terms from `first` to `end`, which are an even number. `values(term, visit)` calls `visit(sum, product)` for
// each of the sums. If one was not moderate, it returns false and they are spoilt.
template <class Values>
HWY_INLINE bool step(const Accumulation& mode, const ProductScales& scales, Values values, size_t first, size_t end,
                     Sums& sums) {
  Mask usable = hn::FirstN(kU32, kWidth);
  std::array<Floats, 4> largest{}, to_fixed{};
  Sums evens{}, odds{};
  const Vector least_scale = splat(float_power(std::max<int>(mode.least_exponent, -kSumLimit)));
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    const Factor addend = mode.to_half ? factor_of<kFp16>(sums[i]) : factor_of<kFp32>(sums[i]);
    usable = hn::And(usable, is_moderate(sums[i] = addend.value, -kSumLimit, kSumLimit));
    largest[i] = as_floats(as_words(hn::Max(as_signed(hn::Max(addend.scale, least_scale)), as_signed(scales[i]))));
  }
  const u32 fraction = u32{mode.fraction_bits} << 23;
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    to_fixed[i] = as_floats(splat(2 * float_power(0) + fraction) - as_words(largest[i]));
    evens[i] = truncated(as_floats(sums[i]) * to_fixed[i]);
  }
  // Half of the terms cannot overflow a word.
  for (size_t term = first; term < end; term += 2) {
    values(term, [&](size_t i, Floats product) WG_INLINE { evens[i] = evens[i] + truncated(product * to_fixed[i]); });
    values(term + 1, [&](size_t i, Floats product) WG_INLINE { odds[i] = odds[i] + truncated(product * to_fixed[i]); });
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    // Where they overflow together, the sign comes from either half and the size still fits.
    const Vector total = evens[i] + odds[i];
    const Vector negative = sign_fill((evens[i] & odds[i]) | (total & (evens[i] ^ odds[i])));
    const Vector size = (total ^ negative) - negative;
    // Both parts convert exactly, which shows whether their sum was rounded up.
    const Floats high = hn::ConvertTo(kF32, as_signed(hn::ShiftRight<8>(size))) * hn::Set(kF32, 256);
    const Floats low = hn::ConvertTo(kF32, as_signed(size & splat(0xff))), nearest = high + low;
    const Floats kept_low = nearest - high;
    Vector cut = as_words(nearest) + hn::VecFromMask(kU32, word_mask(kept_low > low));
    if (mode.to_half) cut = cut | hn::IfThenZeroElse(word_mask(kept_low == low), splat(1));  // Rounded to odd.
    const Vector result = as_words(as_floats(cut) * as_floats(as_words(largest[i]) - splat(fraction)));
    sums[i] = mode.to_half ? narrowed<kFp16>(result) : result & splat(low_word(~low_mask(23U - mode.result_bits)));
    sums[i] = hn::IfThenZeroElse(sums[i] == splat(0), sums[i] | (negative & splat(mode.to_half ? 0x8000 : kFloatSign)));
  }
  return hn::AllTrue(kU32, usable);
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
