// Shuffles: each lane takes a word from another lane of its warp.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "sm/isa/shuffle.cpp"
#include "sm/isa/shuffle.h"

#include <hwy/foreach_target.h>

#include "sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

struct Routes {
  WarpVectors sources;
  u32 in_range;
};

template <Shuffle kMode>
HWY_INLINE Routes plan_routes(const Input<>& steps, const Input<>& limits, unsigned warp) {
  alignas(64) std::array<u32, kLanes> step, limit, source;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE {
    hn::Store(steps(slot), kU32, &step[slot.lane]);
    hn::Store(limits(slot), kU32, &limit[slot.lane]);
  });
  for (u32 lane = 0; lane < kLanes; ++lane)
    source[lane] = static_cast<u32>(source_lane(kMode, static_cast<i32>(lane), step[lane], limit[lane]));
  const auto is_outside = [&](auto slot)
                              WG_INLINE { return word_mask(as_signed(slot.read(source.data())) < hn::Zero(kI32)); };
  return {warp_vectors(0,
                       [&](auto slot) WG_INLINE {
                         return hn::IfThenElse(is_outside(slot), lane_numbers(slot.lane), slot.read(source.data()));
                       }),
          ~lanes_where(0, is_outside)};
}

template <Shuffle kMode>
void shuffle(const Op& op, Group& group) {
  const bool same_for_all = group.uniform(op.in[1]) && group.uniform(op.in[2]);
  const Input<> values(op, group, 0), steps(op, group, 1), limits(op, group, 2);
  u32* out = group.overwrite(op.out[0]);
  Routes routes{};
  for (const unsigned warp : SetBits(group.warps)) {
    if (!same_for_all || warp == lowest_bit(group.warps)) routes = plan_routes<kMode>(steps, limits, warp);
    const WarpVectors before = warp_vectors(warp, [&](auto slot) WG_INLINE { return values(slot); });
    for_each_slot(group, warp, [&](auto slot) WG_INLINE {
      slot.write(out, look_up_lanes<kLanes>(routes.sources[slot],
                                            [&](size_t first) WG_INLINE { return before.parts[first / kWidth]; }));
    });
    if (op.out_predicate[0] != kSinkPredicate) group.set_predicate(op.out_predicate[0], warp, routes.in_range);
  }
}

void decode_shuffle(Decoder& decoder) {
  using enum Shuffle;
  decoder.out_predicate();
  decoder.out();
  for (int i = 0; i < 3; ++i) decoder.in();
  decoder.run(decoder.required<Handler>(
      {{"IDX", shuffle<kIndex>}, {"UP", shuffle<kUp>}, {"DOWN", shuffle<kDown>}, {"BFLY", shuffle<kButterfly>}}));
}

}  // namespace

Rows shuffle_rows_for_width() {
  return {
      {"SHFL", decode_shuffle, R"(
         shfl.sync.<up|down|bfly|idx>.b32 #r|#p, $r, $<s|r>, <31|0|0x181f|0x1c00|$r>, -1;
         shfl.sync.<up|down|bfly|idx>.b32 #r, $r, <1|5>, <0=0x1800|0x181f|0x181f|0x181f>, $t;
         mov.b32 %t0, $r; vote.sync.ballot.b32 %t1, $P, -1; mov.u32 %t2, %lanemask_eq; and.b32 %t2, %t2, %t1; setp.eq.b32 %q0, %t2, 0; @%q0 bra L; bfind.u32 %t2, %t1; shfl.sync.idx.b32 %t0, %t0, %t2, 31, %t1; L: mov.b32 #r, %t0;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(shuffle_rows)
