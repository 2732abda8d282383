#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "machine/sm/dispatch.cpp"
#include "machine/sm/dispatch.h"

#include <hwy/foreach_target.h>

#include "machine/sm/dispatch_view.h"
#include "machine/sm/isa/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wg::sm::HWY_NAMESPACE {
namespace {

constexpr auto kEveryLane = lane_table([](u32 /*warp*/) { return kAllLanes; });

// A uniform instruction writes every lane, whichever of them are active.
HWY_INLINE void select_all_lanes(Group& group, bool uniform) {
  group.warps = group.members;
  group.narrowed_warps = 0;
  group.whole_warps = uniform ? group.members : group.whole_members;
  group.lanes = uniform ? kEveryLane.data() : group.active.data();
}

// Masks of warps. The lanes themselves are in `Group::guarded`.
struct Guarded {
  u32 warps = 0, whole = 0, narrowed = 0;
};

HWY_INLINE Guarded apply_guard(const Op& op, Group& group) {
  u32 idle = 0, whole = 0, untouched = 0;
  for_each_warp_slot(group.members, [&](auto slot) WG_INLINE {
    const Vector active = slot.read(group.active.data()), lanes = active & predicates(group, slot, op.guard);
    hn::Store(lanes, kU32, &group.guarded[slot.lane]);
    idle |= slot.bits(lanes == splat(0));
    whole |= slot.bits(lanes == splat(kAllLanes));
    untouched |= slot.bits(lanes == active);
  });
  return {group.members & ~idle, group.members & whole, group.members & ~untouched};
}

HWY_INLINE void select_guarded_lanes(const Op& op, Group& group, const Guarded& guarded) {
  const bool uniform = op.lanes == Op::kGuardedUniform;
  group.warps = guarded.warps;
  group.whole_warps = uniform ? guarded.warps : guarded.whole;
  group.narrowed_warps = guarded.narrowed;
  group.lanes = uniform ? kEveryLane.data() : group.guarded.data();
}

// The warps at the lowest address go first, so those that ran ahead wait and are picked up again. Returns the
// address at which that happens.
u32 form_group(Group& group, u32 candidates) {
  u32 lowest = Group::kDissolved, second = Group::kDissolved, members = 0, whole = 0;
  if (HWY_UNLIKELY((candidates & ~group.block.unstarted) == 0)) {
    group.active = kEveryLane;
    lowest = group.launch.entry;
    members = whole = std::exchange(candidates, 0);
  }
  for (const unsigned index : SetBits(candidates)) {
    const Warp& warp = group.block.warps[index];
    group.active[index] = warp.active;
    whole |= u32{warp.active == kAllLanes} << index;
    if (warp.pc < lowest) {
      second = std::exchange(lowest, warp.pc);
      members = 0;
    }
    if (warp.pc == lowest) {
      members |= 1U << index;
    } else {
      second = std::min(second, warp.pc);
    }
  }
  group.block.unstarted &= ~members;
  group.block.noted.in_use = 0;
  group.members = members;
  group.whole_members = members & whole;
  group.next = lowest;
  group.cycles = 0;
  group.packed_count = 0;
  group.has_joined_clocks = false;
  return second;
}

HWY_INLINE bool is_followed(const Op& op, const Follower* follower) {
  return follower != nullptr && follower->passed_over[op.pc] == 0;
}

// The executing warps, and a bit that no formula has if one of them is not whole.
HWY_INLINE u64 formulas_needed(const Group& group) { return join(group.warps, group.warps ^ group.whole_warps); }

HWY_INLINE void execute(const Op& op, Group& group, u64 needs_formulas) {
  const auto [a, b, c] = op.shortcut_rows;
  const u64 known = group.formula(a).warps & group.formula(b).warps & group.formula(c).warps;
  ((needs_formulas & ~known) == 0 ? op.shortcut : op.run)(op, group);
}

void step_watched(const Op& op, Group& group) {
  const hooks::ClusterWatchers& watchers = group.block.cluster.watchers;
  Follower* const follower = group.launch.follower;
  op.is_guarded() ? select_guarded_lanes(op, group, apply_guard(op, group))
                  : select_all_lanes(group, op.lanes == Op::kUniform);
  const DispatchView dispatch(op, group);
  // An instruction that is not modelled only stops the run, and its operands need not be what a watcher expects.
  if (op.detail->refusal.empty()) {
    for (const auto& watcher : watchers) watcher->before(dispatch);
  }
  if (is_followed(op, follower)) follower->before(dispatch);
  if (group.warps != 0 && !(group.launch.info.is_sampled && op.detail->effects.multiplies_floats()))
    execute(op, group, formulas_needed(group));
  for (const auto& watcher : watchers) watcher->after(dispatch);
  if (is_followed(op, follower)) follower->after(dispatch);
}

void run_straight_watched(const Op* op, Group& group) {
  do {
    group.current = op;
    group.block.cluster.count_dispatch();
    step_watched(*op, group);
  } while (op++->pc < group.last);
}

// The lanes that were last selected, which most instructions share with the one before.
struct Selection {
  u64 needs_formulas = 0;
  u32 fits = 0;                    // A mask of Op::Lanes.
  u64 kept = ~u64{0};              // What the members' waiting lanes may still read, as Op::live.
  std::optional<Guarded> guarded;  // By the latest guard since the last jump.
};

u64 live_in_waiting_lanes(const Group& group) {
  const Op* ops = group.launch.code->ops();
  u64 live = 0;
  for (const unsigned warp : SetBits(group.members & ~group.whole_members)) {
    for (const Split& split : group.block.warps[warp].parked()) live |= ops[split.pc].live;
  }
  return live;
}

// A follower may look at any lane's registers.
template <bool kFollowed>
HWY_INLINE void select_anew(const Op& op, Group& group, Selection& selection) {
  selection.fits = 0;
  if (op.is_guarded()) {
    if (!op.repeats_guard || !selection.guarded) selection.guarded = apply_guard(op, group);
    select_guarded_lanes(op, group, *selection.guarded);
  } else {
    select_all_lanes(group, op.lanes == Op::kUniform);
    if (group.whole_members == group.members) {
      selection.fits = Op::kActive | Op::kUniform | Op::kActiveOrAll;
    } else if (kFollowed || op.lanes != Op::kActiveOrAll) {
      selection.fits = op.lanes;
    } else if ((op.written & selection.kept) == 0) {
      group.whole_warps = group.warps;
    }
  }
  selection.needs_formulas = formulas_needed(group);
}

template <bool kFollowed>
HWY_INLINE void run_straight(const Op* op, Group& group, Selection& selection) {
  selection.guarded.reset();
  do {
    group.current = op;
    if constexpr (kFollowed) {
      group.block.cluster.count_dispatch();
      if (HWY_UNLIKELY(is_followed(*op, group.launch.follower))) {
        step_watched(*op, group);
        selection = {};
        continue;
      }
    }
    if (HWY_UNLIKELY((op->lanes & selection.fits) == 0)) {
      select_anew<kFollowed>(*op, group, selection);
      if (group.warps == 0) continue;
    }
    execute(*op, group, selection.needs_formulas);
  } while (op++->pc < group.last);
}

enum class Company : u8 { kNone, kFollower, kWatchers };

// Returns the dispatches made.
template <Company kCompany>
u32 run_group(Group& group, u32 others_pc, u32 budget) {
  const Op* ops = group.launch.code->ops();
  Selection selection;
  if (kCompany == Company::kNone && group.whole_members != group.members) selection.kept = live_in_waiting_lanes(group);
  u32 dispatches = 0;
  do {
    const Op* first = ops + group.next;
    group.last = std::min(others_pc, group.next + budget - dispatches) - 1;
    group.cycles -= first->cycles_before;
    group.next = group.last + 1;
    if constexpr (kCompany == Company::kWatchers) {
      run_straight_watched(first, group);
    } else {
      run_straight<kCompany == Company::kFollower>(first, group, selection);
    }
    group.cycles += group.current->cycles_after;
    dispatches += group.pc() + 1 - first->pc;
  } while (dispatches < budget && group.next < others_pc);

  for (const unsigned index : SetBits(group.members)) group.block.warps[index].cycles += group.cycles;
  for (const unsigned index : SetBits(group.is_dissolved() ? 0 : group.members))
    group.block.warps[index].pc = group.next;
  group.work.warp_instructions += u64{dispatches} * count_bits(group.members);
  return dispatches;
}

}  // namespace

u32 run_team_for_width(Block& block, u32 number, hooks::Work& work, u32& last_pc) {
  Group group(block, number, work);
  const u32 quantum = group.launch.quantum, size = group.launch.group_size,
            team = low_word(low_mask(size) << (number * size));
  const auto run = group.launch.is_watched            ? run_group<Company::kWatchers>
                   : group.launch.follower != nullptr ? run_group<Company::kFollower>
                                                      : run_group<Company::kNone>;
  u32 dispatches = 0;
  try {
    // A team that spins without yielding would keep its lowest warps running for ever, so those that use up the
    // quantum rest while the others have theirs.
    while (const u32 candidates = team & block.runnable & ~block.resting) {
      const u32 others_pc = form_group(group, candidates);
      const u32 used = dispatches < quantum ? dispatches : dispatches % quantum;
      const u32 made = run(group, others_pc, quantum - used);
      dispatches += made;
      last_pc = group.pc();
      if (used + made == quantum) block.resting |= group.members;
      if (dispatches >= quantum * kMaxWarps) break;
    }
  } catch (Fault& fault) {
    fault.pc = group.pc();
    fault.block = block.index_of(fault.thread ? *fault.thread / kLanes : lowest_bit(group.members));
    if (fault.thread) *fault.thread %= block.warps_per_block() * kLanes;
    throw;
  }
  return dispatches;
}

}  // namespace wg::sm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wg::sm {

HWY_EXPORT(run_team_for_width);

u32 run_team(Block& block, u32 number, hooks::Work& work, u32& last_pc) {
  return HWY_DYNAMIC_DISPATCH(run_team_for_width)(block, number, work, last_pc);
}

}  // namespace wg::sm
#endif
