#include "instruments/nan/cluster_tracker.h"

#include "instruments/nan/lanes.h"
#include "instruments/nan/products.h"
#include "support/frameworks.h"

namespace wg::nan {
namespace {

using Role = Site::Role;

constexpr u32 kEveryWarp = 0xffff'ffff;

// These two are all that most arithmetic needs, so they make no Step.
void keep_overwritten(const hooks::Dispatch& dispatch, const Site& site, LaunchState& launch) {
  for (const unsigned warp : SetBits(dispatch.warps())) {
    std::vector<Words>& kept = launch.overwritten[warp];
    if (kept.size() < site.writes.size()) kept.resize(site.writes.size());
    for (size_t index = 0; index < site.writes.size(); ++index)
      kept[index] = load<Words>(words_of(dispatch, warp, site.writes[index]).data());
  }
}

u32 warps_with_special_results(const hooks::Dispatch& dispatch, const Site& site) {
  u32 warps = 0;
  for (const Element& element : site.form.elements) {
    const u32 mask = element.result.special_bits();
    const Slot slot = element.result.top_slot();
    for (const unsigned warp : SetBits(dispatch.warps()))
      warps |= u32{has_all_bits(words_of(dispatch, warp, slot), mask)} << warp;
  }
  return warps;
}

}  // namespace

ClusterTracker::ClusterTracker(LaunchState& launch, const hooks::LaunchInfo& info)
    : launch_(launch),
      blocks_(info.cluster.count()),
      memories_(launch),
      accesses_(memories_),
      tensor_memory_(memories_) {
  for (BlockState& block : blocks_) block.warps.resize(divide_up(info.block.count(), 32));
}

Step ClusterTracker::step_of(const hooks::Dispatch& dispatch, unsigned warp) {
  return {dispatch, *site_, launch_, block_->warps[warp], warp, dispatch.executing_lanes(warp)};
}

void ClusterTracker::for_each_step(const hooks::Dispatch& dispatch, u32 warps, const auto& visit) {
  for (const unsigned warp : SetBits(warps != 0 ? warps & dispatch.warps() : 0)) {
    const Step step = step_of(dispatch, warp);
    visit(step);
    block_->marked_warps = (block_->marked_warps & ~(1U << warp)) | (step.state.registers.is_clean() ? 0 : 1U << warp);
  }
}

void ClusterTracker::before(const hooks::Dispatch& dispatch) {
  const Site& site = *(site_ = &launch_.sites.at(dispatch));
  block_ = blocks_.size() == 1 ? blocks_.data() : &blocks_[dispatch.rank()];
  if (site.is_call || site.follows_call || site.routine) for_each_step(dispatch, kEveryWarp, follow_calls);

  const u32 marked = block_->marked_warps;
  switch (site.role) {
    case Role::kArithmetic:
    case Role::kProduct: return site.overwrites_operand ? keep_overwritten(dispatch, site, launch_) : void();
    case Role::kTest: return for_each_step(dispatch, marked, follow_test);
    case Role::kBits: return for_each_step(dispatch, marked, follow_bits);
    case Role::kShuffle: return for_each_step(dispatch, marked, follow_shuffle);
    case Role::kTransposition: return for_each_step(dispatch, marked, follow_transposition);
    case Role::kAccess:
      // One warp may store a mark that a later one of the dispatch overwrites.
      accessing_warps_ =
          marked != 0 || !memories_.is_empty() || Accesses::computes(dispatch.effects()) ? kEveryWarp : 0;
      return for_each_step(dispatch, accessing_warps_, [&](const Step& step) { accesses_.prepare(step); });
    case Role::kOther: return for_each_step(dispatch, marked, [](const Step& step) { step.write(); });
    default: return;
  }
}

void ClusterTracker::after(const hooks::Dispatch& dispatch) {
  // An instruction that is not modelled, and that no lane executes, is told only here.
  if (site_ == nullptr || site_->pc != dispatch.pc()) return;
  const auto if_executed = [&](u32 warps, const auto& visit) {
    for_each_step(dispatch, warps, [&](const Step& step) {
      if (step.lanes != 0) visit(step);
    });
  };
  const Site& site = *site_;
  switch (site.role) {
    case Role::kArithmetic:
      return if_executed(block_->marked_warps | warps_with_special_results(dispatch, site), follow_arithmetic);
    case Role::kProduct: return if_executed(kEveryWarp, [&](const Step& step) { follow_product(step, memories_); });
    case Role::kTensorMemory: return if_executed(kEveryWarp, [&](const Step& step) { tensor_memory_.follow(step); });
    case Role::kReduction: return if_executed(block_->marked_warps, follow_reduction);
    case Role::kAccess:
      return for_each_step(dispatch, accessing_warps_, [&](const Step& step) { accesses_.follow(step); });
    case Role::kBits: return if_executed(site.idiom.picks_constant() ? kEveryWarp : 0, mark_picked_constant);
    case Role::kTest:
      if (site.idiom.is_comparison()) if_executed(kEveryWarp, keep_comparison);
      return if_executed(site.compared.empty() ? 0 : kEveryWarp, note_arguments);
    default: return;
  }
}

// What a bulk copy fills in is never told as moved.
void ClusterTracker::reached(const hooks::Dispatch& /*dispatch*/, const hooks::Reach& reach) {
  copying_thread_ = reach.thread;
  if (reach.space == hooks::Space::kShared && reach.kind == hooks::AccessKind::kStore)
    memories_.erase(Location::of(reach.space, reach.address), reach.bytes);
}

void ClusterTracker::moved(const hooks::Dispatch& dispatch, const hooks::Moved& moved) {
  if (memories_.is_empty()) return;
  memories_.copy(Location::of(moved.to_space, moved.to), Location::of(moved.from_space, moved.from), moved.bytes,
                 step_of(dispatch, copying_thread_ / 32), copying_thread_ % 32);
}

void ClusterTracker::tensor_work(const hooks::Dispatch& dispatch, unsigned warp, const hooks::TensorWork& work) {
  tensor_memory_.add(step_of(dispatch, warp), work);
}

// The arguments of printf are on the thread's stack, and its second register pair points at them.
void ClusterTracker::printing(const hooks::Dispatch& dispatch, unsigned thread, std::string_view message) {
  constexpr Slot kArguments = 6;
  constexpr u64 kMostBytes = 32 * sizeof(double);
  if (memories_.is_empty() || !mentions(message, {"nan", "NAN"})) return;
  const Step step = step_of(dispatch, thread / 32);
  const Location arguments = Location::local(dispatch.rank(), thread, step.words(kArguments)[thread % 32]);
  Spot spot = step.spot(thread % 32);
  if (spot.calls != nullptr && spot.calls->site == site_) spot.calls = spot.calls->caller;
  for (const auto& [offset, mark] : memories_.load(arguments, kMostBytes))
    launch_.process.ledger.deliver_to_host(mark, spot, "prints it", launch_.conduct);
}

}  // namespace wg::nan
