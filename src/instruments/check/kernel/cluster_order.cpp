#include "instruments/check/kernel/cluster_order.h"

namespace wg::check {

// A releasing arrival is a fence and then a relaxed one.
void ClusterBarrier::arrive(const Step& step) {
  BlockOrder& order = step.block.order;
  for (const NodeId fenced : order.fenced(step.warp, false)) arriving_ = causality_.join(arriving_, fenced);
  arriving_ = causality_.join(arriving_, order.release_unfenced(step.warp));
  step.state().has_just_fenced = false;
  step.state().at_cluster_barrier = WarpState::Meeting::kArrived;
}

void ClusterBarrier::wait(const Step& step) const {
  WarpState::Meeting& meeting = step.state().at_cluster_barrier;
  if (meeting == WarpState::Meeting::kAway) return step.block.order.acquire(step.warp, complete_);
  meeting = WarpState::Meeting::kWaiting;
}

// A warp that has not arrived has exited.
void ClusterBarrier::open(std::span<BlockState> blocks) {
  using enum WarpState::Meeting;
  for (BlockState& block : blocks) {
    for (unsigned warp = 0; warp < block.warps.size(); ++warp) {
      if (block.warps[warp].at_cluster_barrier == kAway)
        arriving_ = causality_.join(arriving_, block.order.release(warp));
    }
  }
  complete_ = arriving_;
  for (BlockState& block : blocks) {
    for (unsigned warp = 0; warp < block.warps.size(); ++warp) {
      if (block.warps[warp].at_cluster_barrier == kWaiting) block.order.acquire(warp, complete_);
      block.warps[warp].at_cluster_barrier = kAway;
    }
  }
}

void note_visit(LaunchState& launch, const Access& access) {
  BlockState& visitor = access.block;
  const u32 thread = access.thread(lowest_bit(access.lanes));
  access.owner->visits[{visitor.rank, access.warp}] = {&access.site, thread, visitor.order.stamp(access.warp),
                                                       access.writes};
  if (visitor.order.has_acquired(access.warp)) return;
  Findings& findings = launch.process().findings;
  if (!findings.is_new(FindingKind::kSharedRace, address_of(&access.site))) return;
  findings.report({FindingKind::kSharedRace,
                   text("a thread uses the shared memory of block {} of its cluster, which may not have started",
                        access.owner->rank),
                   "put cluster.sync() before the first such access",
                   {launch.party("uses it", access.site, visitor, thread)}});
}

void check_visits_at_exit(LaunchState& launch, BlockState& owner) {
  for (const auto& [who, visit] : owner.visits) {
    const auto [rank, warp] = who;
    const BlockState& visitor = owner.cluster[rank];
    if (owner.order.anyone_has_learnt({visitor.id, warp, visit.tick}) ||
        owner.order.anyone_has_learnt({unfenced(visitor.id), warp, visit.tick}))
      continue;
    Findings& findings = launch.process().findings;
    if (!findings.is_new(FindingKind::kUseAfterFree, address_of(visit.site))) continue;
    const std::string_view verb = visit.site->verb(visit.writes);
    findings.report(
        {FindingKind::kUseAfterFree,
         text("a thread {} the shared memory of block {} of its cluster, which may have exited", verb, owner.rank),
         "keep that block alive: put cluster.sync() at the kernel's end, or let it wait for this arrival",
         {launch.party(text("{} it", verb), *visit.site, visitor.index, visit.thread)}});
  }
}

}  // namespace wg::check
