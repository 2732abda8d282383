#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/half_vectors.cpp"
#include "machine/sm/isa/half_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/narrow_floats-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

template <Format kFormat>
class Halves {
 public:
  HWY_INLINE Halves(const Op& op, Group& group, size_t index) : words_(op, group, index) {
    const Swizzle swizzle = op.mode<HalfMode>().swizzles[index];
    shifts_ = {swizzle == Swizzle::kHigh ? 16 : 0, swizzle == Swizzle::kLow ? 0 : 16};
  }

  template <class S>
  HWY_INLINE Floats operator()(const S& slot, size_t half) const {
    return as_floats(widened<kFormat>(hn::ShiftRightSame(words_(slot), shifts_[half])));
  }

 private:
  Input<> words_;
  std::array<int, 2> shifts_{};
};

// As in half.cpp. Floats too have bits enough.
HWY_INLINE Vector sum_rounded_to_odd(Floats a, Floats b) {
  const Floats sum = a + b, b_part = sum - a, error = (a - (sum - b_part)) + (b - b_part);
  const Vector toward_zero = as_words(sum) + sign_fill(as_words(sum) ^ as_words(error));
  return hn::IfThenElse(word_mask(hn::Abs(error) > hn::Zero(kF32)), toward_zero | splat(1), as_words(sum));
}

template <Format kFormat, HalfOperator kOperator>
void arithmetic(const Op& op, Group& group) {
  using enum HalfOperator;
  const Halves<kFormat> a(op, group, 0), b(op, group, 1), c(op, group, 2);
  if constexpr (kFormat == kBf16 && (kOperator == kMultiply || kOperator == kMultiplyAdd)) {
    // Only the product of moderate numbers is exact as a float.
    bool is_exact = true;
    for_each_slot(group, [&](auto slot) WG_INLINE {
      for (size_t half = 0; half < 2; ++half)
        is_exact &= hn::AllTrue(kU32, hn::And(is_moderate(as_words(a(slot, half)), -60, 60),
                                              is_moderate(as_words(b(slot, half)), -60, 60)));
    });
    if (!is_exact) return op.run(op, group);
  }
  assign(op, group, [&](auto slot) WG_INLINE {
    if constexpr (kOperator == kAddToFloat) {
      const Floats sum = a(slot, 0) + b(slot, 0);
      return hn::IfThenElse(word_mask(hn::IsNaN(sum)), splat(kFp32.nan()), as_words(sum));
    }
    const auto one = [&](size_t half) WG_INLINE {
      return narrowed<kFormat>(kOperator == kAdd ? sum_rounded_to_odd(a(slot, half), b(slot, half))
                               : kOperator == kMultiply
                                   ? as_words(a(slot, half) * b(slot, half))
                                   : sum_rounded_to_odd(a(slot, half) * b(slot, half), c(slot, half)));
    };
    return one(0) | hn::ShiftLeft<16>(one(1));
  });
}

template <Format kFormat>
Handler handler_for(HalfOperator operation) {
  using enum HalfOperator;
  return std::array{arithmetic<kFormat, kAdd>, arithmetic<kFormat, kAddToFloat>, arithmetic<kFormat, kMultiply>,
                    arithmetic<kFormat, kMultiplyAdd>}[static_cast<size_t>(operation)];
}

void fill(const Op& op, Group& group) { assign_uniform(group, op.out[0], op.mode<u32>()); }

}  // namespace

Handler fill_handler_for_width() { return fill; }

Handler half_handler_for_width(HalfOperator operation, bool is_bf16) {
  return is_bf16 ? handler_for<kBf16>(operation) : handler_for<kFp16>(operation);
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(half_handler_for_width);
HWY_EXPORT(fill_handler_for_width);

Handler fill_handler() { return HWY_DYNAMIC_DISPATCH(fill_handler_for_width)(); }

Handler half_vector_handler(HalfOperator operation, const HalfMode& mode) {
  if (mode.flushes || mode.saturates || mode.relu || mode.zeroes_out_of_bounds ||
      std::ranges::max(mode.swizzles) > Swizzle::kHigh)
    return nullptr;
  return HWY_DYNAMIC_DISPATCH(half_handler_for_width)(operation, mode.is_bf16);
}

}  // namespace wg::sm
#endif
