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

// Highway's conversion also saturates, which would double the work.
HWY_INLINE Vector truncated(Floats value) {
  using Integers = i32 __attribute__((vector_size(sizeof value)));
  return Vector{reinterpret_cast<decltype(Vector::raw)>(__builtin_convertvector(value.raw, Integers))};
}

// As their bits, of FP32 or FP16.
using Sums = std::array<Vector, 4>;

// Adds the terms from `first` to `end`, which are an even number. `scales(term, visit)` and `values(term, visit)` call
// `visit(sum, product)` for each of the sums. If one was not moderate, it returns false and they are spoilt.
template <class Scales, class Values>
HWY_INLINE bool step(const Accumulation& mode, Scales scales, Values values, size_t first, size_t end, Sums& sums) {
  Mask usable = hn::FirstN(kU32, kWidth);
  std::array<Floats, 4> largest{}, to_fixed{};
  Sums evens{}, odds{};
  const Vector least_scale = splat(float_power(std::max<int>(mode.least_exponent, -kSumLimit)));
#pragma GCC unroll 4
  for (size_t i = 0; i < sums.size(); ++i) {
    const Factor addend = mode.to_half ? factor_of<kFp16>(sums[i]) : factor_of<kFp32>(sums[i]);
    usable = hn::And(usable, is_moderate(sums[i] = addend.value, -kSumLimit, kSumLimit));
    largest[i] = as_floats(hn::Max(addend.scale, least_scale));
  }
  for (size_t term = first; term < end; ++term) {
    scales(term, [&](size_t i, Floats scale) WG_INLINE { largest[i] = hn::Max(largest[i], scale); });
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
