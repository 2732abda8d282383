// Vector forms of math/formats.h, between FP32 and the narrower formats.
#include "machine/sm/isa/simd-inl.h"

#if defined(WARPGLASS_NARROW_FLOATS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WARPGLASS_NARROW_FLOATS_INL_H
#undef WARPGLASS_NARROW_FLOATS_INL_H
#else
#define WARPGLASS_NARROW_FLOATS_INL_H
#endif

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {

constexpr u32 kFloatSign = 0x8000'0000, kFloatExponent = 0x7f80'0000;

constexpr u32 float_power(int exponent) { return static_cast<u32>(exponent + 127) << 23; }

// For words whose top bit is clear.
HWY_INLINE Mask is_below(Vector words, u32 limit) { return word_mask(as_signed(words) < as_signed(splat(limit))); }

// Whether a float is zero, or its exponent is from `lowest` to `highest`.
HWY_INLINE Mask is_moderate(Vector words, int lowest, int highest) {
  const Vector size = words & splat(~kFloatSign);
  return hn::Or(size == splat(0),
                hn::AndNot(is_below(size, float_power(lowest)), is_below(size, float_power(highest + 1))));
}

// Only from AVX2 on does the host convert halves, and Highway's own way has no infinities.
constexpr bool kHostHasHalves = HWY_TARGET <= HWY_AVX2;
constexpr hn::Rebind<u16, WordTag> kHalfBits;
constexpr hn::Rebind<hwy::float16_t, WordTag> kHalves;

// The element in the low bits of each word, as a float. A NaN stays some NaN.
template <Format kFormat>
HWY_INLINE Vector widened(Vector bits) {
  if constexpr (kFormat == kFp16 && kHostHasHalves)
    return as_words(hn::PromoteTo(kF32, hn::BitCast(kHalves, hn::TruncateTo(kHalfBits, bits))));
  constexpr int kPadding = 23 - kFormat.fraction_bits;
  const Vector at_top = hn::ShiftLeft<32 - kFormat.width()>(bits);
  if constexpr (kFormat.exponent_bits == 8) return at_top;
  const Vector size = bits & splat(kFormat.nan()), shifted = hn::ShiftLeft<kPadding>(size);
  const Floats subnormal = hn::ConvertTo(kF32, as_signed(size)) *
                           as_floats(splat(float_power(kFormat.min_exponent() - kFormat.fraction_bits)));
  const Vector finite = hn::IfThenElse(is_below(size, 1U << kFormat.fraction_bits), as_words(subnormal),
                                       shifted + splat(float_power(kFormat.min_exponent() - 1)));
  return hn::IfThenElse(is_below(size, kFormat.largest() + 1), finite, shifted | splat(kFloatExponent)) |
         (at_top & splat(kFloatSign));
}

// Rounds floats to nearest, to FP16 or BF16.
template <Format kFormat>
HWY_INLINE Vector narrowed(Vector words) {
  if constexpr (kFormat == kFp16 && kHostHasHalves) {
    const Vector bits = hn::PromoteTo(kU32, hn::BitCast(kHalfBits, hn::DemoteTo(kHalves, as_floats(words))));
    return hn::IfThenElse(word_mask(hn::IsNaN(as_floats(words))), splat(kFormat.nan()), bits);
  }
  constexpr int kDropped = 23 - kFormat.fraction_bits;
  const Vector size = words & splat(~kFloatSign), odd = hn::ShiftRight<kDropped>(size) & splat(1);
  const Vector rebased = size - splat(float_power(kFormat.min_exponent() - 1));
  Vector bits =
      hn::Min(hn::ShiftRight<kDropped>(rebased + odd + splat(low_mask(kDropped - 1))), splat(kFormat.infinity()));
  if constexpr (kFormat.exponent_bits != 8) {
    // Adding this number leaves a subnormal result, rounded, in the low bits.
    const Vector aligner = splat(float_power(kFormat.min_exponent() + kDropped));
    bits = hn::IfThenElse(is_below(size, float_power(kFormat.min_exponent())),
                          as_words(as_floats(size) + as_floats(aligner)) - aligner, bits);
  }
  return hn::IfThenElse(is_below(size, kFloatExponent + 1), bits | hn::ShiftRight<16>(words ^ size),
                        splat(kFormat.nan()));
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
