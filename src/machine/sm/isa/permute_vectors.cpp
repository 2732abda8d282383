#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/permute_vectors.cpp"
#include "machine/sm/isa/permute_vectors.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

void permute_by_constant(const Op& op, Group& group) {
  const Input<> low(op, group, 0), high(op, group, 2);
  const u32 selector = group.scalar(op.in[1]);
  u32 nibbles = 0;  // One to a byte.
  for (unsigned i = 0; i < 4; ++i) nibbles |= ((selector >> (4 * i)) & 15) << (8 * i);
  constexpr u32 kEachByte = 0x0101'0101;
  const Vector from_high = splat(((nibbles >> 2) & kEachByte) * 0xff),
               signs = splat(((nibbles >> 3) & kEachByte) * 0xff);
  // The host picks among the bytes of four lanes.
  const Vector bytes = splat(nibbles & (3 * kEachByte)) + (lane_numbers<4 * kEachByte>() & splat(12 * kEachByte));
  constexpr hn::Repartition<i8, WordTag> kI8;
  assign(op, group, [&](auto slot) WG_INLINE {
    const Vector picked = hn::AndNot(from_high, hn::TableLookupBytes(low(slot), bytes)) |
                          (from_high & hn::TableLookupBytes(high(slot), bytes));
    const Vector negative = as_words(hn::VecFromMask(kI8, hn::BitCast(kI8, picked) < hn::Zero(kI8)));
    return hn::AndNot(signs, picked) | (signs & negative);
  });
}

}  // namespace

Handler permute_handler_for_width() { return permute_by_constant; }

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(permute_handler_for_width);

Handler constant_permute_handler() { return HWY_DYNAMIC_DISPATCH(permute_handler_for_width)(); }

}  // namespace wg::sm
#endif
