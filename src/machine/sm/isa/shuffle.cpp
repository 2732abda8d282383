// Shuffles: each lane takes a word from another lane of its warp. One that does not execute it gives 0.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/isa/shuffle.cpp"
#include "machine/sm/isa/shuffle.h"

#include <hwy/foreach_target.h>

#include "machine/sm/isa/simd-inl.h"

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

// In the usual shuffles over a whole warp, each vector of results comes from one run of the sources.
template <Shuffle kMode>
void shuffle_by_distance(const Op& op, Group& group) {
  constexpr u32 kWholeWarp = kMode == Shuffle::kUp ? 0 : kLanes - 1;
  const std::optional<u32> step = group.uniform(op.in[1]), limits = group.uniform(op.in[2]);
  if (!step || !limits || (*limits & 0x1f1f) != kWholeWarp) return op.run(op, group);
  const u32 distance = *step % kLanes;
  const u32 in_range = kMode == Shuffle::kUp     ? kAllLanes << distance
                       : kMode == Shuffle::kDown ? kAllLanes >> distance
                                                 : kAllLanes;
  const auto within = hn::IndicesFromVec(kU32, lane_numbers() ^ splat(distance % kWidth));
  const u32* values = group.read(op.in[0].row);
  u32* out = group.overwrite(op.out[0]);
  for (const unsigned warp : SetBits(group.warps)) {
    const u32* own = values + size_t{warp} * kLanes;
    const WarpVectors results = warp_vectors(warp, [&](auto slot) WG_INLINE {
      if constexpr (kMode == Shuffle::kIndex) return splat(own[distance]);
      if constexpr (kMode == Shuffle::kButterfly)
        return hn::TableLookupLanes(hn::Load(kU32, own + (slot.lane ^ round_down(distance, kWidth))), within);
      // A run may reach into the neighbouring warp or row, but only in lanes that keep their own values.
      const u32* run = kMode == Shuffle::kUp ? own + slot.lane - distance : own + slot.lane + distance;
      return slot.blend(in_range, hn::LoadU(kU32, run), slot.read(values));
    });
    for_each_slot_of<true>(warp, kAllLanes, [&](auto slot) WG_INLINE { slot.write(out, results[slot]); });
    if (op.out_predicate[0] != kSinkPredicate) group.set_predicate(op.out_predicate[0], warp, in_range);
  }
}

template <Shuffle kMode>
void shuffle(const Op& op, Group& group) {
  const bool same_for_all = group.uniform(op.in[1]) && group.uniform(op.in[2]);
  const Input<> values(op, group, 0), steps(op, group, 1), limits(op, group, 2);
  u32* out = group.overwrite(op.out[0]);
  Routes routes{};
  for (const unsigned warp : SetBits(group.warps)) {
    if (!same_for_all || warp == lowest_bit(group.warps)) routes = plan_routes<kMode>(steps, limits, warp);
    const u32 executing = group.lanes[warp];
    const WarpVectors before =
        warp_vectors(warp, [&](auto slot) WG_INLINE { return slot.blend(executing, values(slot), splat(0)); });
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
  const Shuffle mode = decoder.required<Shuffle>({{"IDX", kIndex}, {"UP", kUp}, {"DOWN", kDown}, {"BFLY", kButterfly}});
  decoder.effects().shuffle = mode;
  constexpr std::array<Handler, 4> kGeneral{shuffle<kIndex>, shuffle<kUp>, shuffle<kDown>, shuffle<kButterfly>};
  constexpr std::array<Handler, 4> kByDistance{shuffle_by_distance<kIndex>, shuffle_by_distance<kUp>,
                                               shuffle_by_distance<kDown>, shuffle_by_distance<kButterfly>};
  const Source& value = decoder.op().in[0];
  if (value.row >= kRegisterRow && value.is_plain()) decoder.shortcut(kByDistance[static_cast<size_t>(mode)]);
  decoder.run(kGeneral[static_cast<size_t>(mode)]);
}

}  // namespace

Rows shuffle_rows_for_width() {
  return {
      {"SHFL", decode_shuffle, means::registers(Pipe::kSharedQueue, Dataflow::kShuffles), R"(
         shfl.sync.<up|down|bfly|idx>.b32 #r|#p, $r, $<s|r>, <31|0|0x181f|0x1c00|$r>, -1;
         shfl.sync.<up|down|bfly|idx>.b32 #r, $r, <1|5>, <0=0x1800|0x181f|0x181f|0x181f>, $t;
         mov.b32 %t0, $r; vote.sync.ballot.b32 %t1, $P, -1; mov.u32 %t2, %lanemask_eq; and.b32 %t2, %t2, %t1; setp.eq.b32 %q0, %t2, 0; @%q0 bra L; bfind.u32 %t2, %t1; shfl.sync.idx.b32 %t0, %t0, %t2, 31, %t1; L: mov.b32 #r, %t0;)"},
  };
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

WG_EXPORT_FAMILY(shuffle_rows)
