#include "instruments/check/kernel_check.h"

#include "machine/sm/isa/shuffle.h"
#include "support/text.h"

namespace wg::check {
namespace {

using Role = Site::Role;

constexpr u32 kEveryLane = 0xffff'ffff;
// ptxas counts groups of cp.async on this one.
constexpr u8 kCopyScoreboard = 0;

}  // namespace

void KernelCheck::before(const hooks::Dispatch& dispatch, Site& site) {
  if (const Dim3 index = dispatch.block(); block_ == nullptr || block_->index != index)
    block_ = &launch_.block_at(index);
  site_ = &site;
  BlockState& block = *block_;
  const u32 warps = dispatch.warps() & (site.touches_no_state() ? block.tainted_warps : kEveryLane);
  if (warps == 0) return;
  std::array<u32, 32> active, executing;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  dispatch.lanes(active, executing);
  tainted_blocks_ -= block.tainted_warps != 0 ? 1 : 0;
  for (const unsigned warp : SetBits(warps)) {
    const Step step{dispatch, site, block, warp, executing[warp]};
    take(step);
    if (step.registers() != nullptr && step.registers()->is_clean()) block.tainted_warps &= ~(1U << warp);
  }
  tainted_blocks_ += block.tainted_warps != 0 ? 1 : 0;
}

void KernelCheck::take(const Step& step) {
  RegisterTaint* registers = step.registers();
  const Role role = step.site.role;
  if (role == Role::kCompute) return registers->compute(step.dispatch, step.warp, step.lanes);
  if (role == Role::kBranch) {
    const Tainted condition = registers->of_predicates(step.dispatch.effects());
    return accesses_.insist_on_defined(step, condition.within(step.dispatch.active_lanes(step.warp)), "a branch");
  }

  if (role == Role::kUndeclared) {
    return launch_.process.findings.note_incomplete(
        text("`{}` does not declare what it accesses or orders", step.site.place.instruction),
        "report this as a bug of warpglass");
  }
  const hooks::Effects& effects = step.dispatch.effects();
  if (effects.needs_whole_warp && step.lanes != 0 && step.lanes != kEveryLane) return report_partial_warp(step);

  WarpState& warp = step.state();
  BlockOrder& order = step.block.order;
  if (step.lanes != 0 && std::exchange(warp.awaits_cluster, false))
    order.acquire(step.warp, launch_.neighbour(step.block, 0)->cluster_barrier.complete);
  if (role == Role::kAccess || role == Role::kSmallCopy || role == Role::kRemoteStore || role == Role::kMbarrier) {
    if (warp.waits_at != nullptr) warp.stray_lanes |= step.lanes;
    if (!step.dispatch.effects().accesses.empty()) accesses_.check(step);
    return;
  }
  if (role == Role::kDivergenceTest) warp.divergence_tested_at = step.dispatch.pc();
  if (step.lanes == 0) return;
  if (role == Role::kShuffle) return shuffle(step);
  if (registers != nullptr) registers->set_results(step.dispatch.effects(), step.lanes, {});
  switch (role) {
    case Role::kCommitCopies: ++warp.committed_groups; break;
    case Role::kWaitForCopies:
      if (effects.sync.scoreboard == kCopyScoreboard)
        complete_copies(step, warp.committed_groups - std::min<u32>(effects.sync.may_remain, warp.committed_groups));
      break;
    case Role::kArriveAfterCopies: complete_copies(step, kEveryLane); break;
    case Role::kBarrier: arrive(step); break;
    case Role::kClusterArrive: {
      Meeting& meeting = launch_.neighbour(step.block, 0)->cluster_barrier;
      meeting.arriving = launch_.causality.join(meeting.arriving, order.release(step.warp));
      warp.has_just_fenced = false;
      break;
    }
    case Role::kClusterWait: warp.awaits_cluster = true; break;
    case Role::kWarpSync: synchronise_warp(step); break;
    case Role::kFence:
      order.fence(step.warp, step.site.scope);
      warp.has_just_fenced = true;
      launch_.task->has_fenced = launch_.task->has_fenced || step.site.scope > Scope::kBlock;
      break;
    case Role::kProxyFence: order.fence_proxy(step.warp); break;
    default: break;
  }
}

void KernelCheck::complete_copies(const Step& step, u32 groups_before) {
  std::erase_if(step.state().copies, [&](const PendingCopy& copy) {
    if (copy.group < groups_before) accesses_.races().complete(step.block, step.warp, copy);
    return copy.group < groups_before;
  });
}

// Reading a lane that takes no part is harmless if the value is dropped, so it only makes the value undefined.
void KernelCheck::shuffle(const Step& step) {
  const RegisterTaint* registers = step.registers();
  if (registers == nullptr && step.lanes == kEveryLane) return;
  const std::vector<sass::Operand>& operands = step.dispatch.instruction().operands;  // P, result, value, step, limits.
  const Tainted values = registers != nullptr ? registers->of(operands[2]) : Tainted{};
  Tainted result = registers != nullptr ? registers->of(operands[3]).computed() : Tainted{};
  for (const unsigned lane : SetBits(step.lanes)) {
    const i32 named = sm::source_lane(step.dispatch.effects().shuffle, static_cast<i32>(lane), step.source(1, lane),
                                      step.source(2, lane));
    const unsigned source = named < 0 ? lane : static_cast<unsigned>(named);
    if (bit(step.lanes, source)) {
      if (bit(values.lanes, source)) result.add({1U << lane, values.taint});
      continue;
    }
    const Taint taint = launch_.process.origins.taint_from(step.site, [&] {
      const bool is_there = bit(step.dispatch.living_lanes(step.warp), source);
      return records::Finding{FindingKind::kBarrierDivergence,
                              text("a shuffle reads lane {}, which {}", source,
                                   is_there ? "does not take part in it" : "has exited or does not exist"),
                              "let every lane that is read reach the shuffle, with a neutral value if it has none, or "
                              "drop what comes from the others",
                              {launch_.party(text("reads lane {}; only lanes {:#010x} are there", source, step.lanes),
                                             step.site, step.block.index, step.warp * 32 + lane)}};
    });
    if (taint != kDefined) result.add(Tainted{1U << lane, taint}.computed());
  }
  if (registers == nullptr && result.lanes == 0) return;
  step.registers_to_taint().set_results(step.dispatch.effects(), step.lanes, {});
  if (operands[1].index != sass::kZeroRegister)
    step.registers_to_taint().set_register(operands[1].index, step.lanes, result);
}

void KernelCheck::report_partial_warp(const Step& step) {
  if (!launch_.process.findings.is_new(FindingKind::kBarrierDivergence, address_of(&step.site))) return;
  const u32 thread = step.warp * 32 + lowest_bit(step.lanes);
  launch_.process.findings.report({FindingKind::kBarrierDivergence,
                                   "part of a warp executes a matrix instruction, which then does nothing",
                                   "launch whole warps, and let all 32 lanes reach it, with zeros if they have no data",
                                   {launch_.party(text("executes it; only lanes {:#010x} are there", step.lanes),
                                                  step.site, step.block.index, thread)}});
}

// Where ptxas knows that the lanes are together, __syncwarp is a NOP. Otherwise each lane waits for those of its mask.
void KernelCheck::synchronise_warp(const Step& step) {
  const hooks::Sync::Kind kind = step.dispatch.effects().sync.kind;
  const u32 living = step.dispatch.living_lanes(step.warp);
  if (kind == hooks::Sync::Kind::kCollective) step.state().divergence_tested_at = step.dispatch.pc();
  for (u32 rest = step.lanes; rest != 0;) {
    const unsigned lane = lowest_bit(rest);
    const u32 mask = kind == hooks::Sync::Kind::kConverged ? step.lanes : step.source(0, lane);
    if (!bit(mask, lane) && launch_.process.findings.is_new(FindingKind::kBarrierDivergence, address_of(&step.site))) {
      launch_.process.findings.report(
          {FindingKind::kBarrierDivergence,
           text("lane {} gives the mask {:#010x}, which leaves itself out", lane, mask),
           "give every lane that takes part the same mask, which names them all",
           {launch_.party("synchronises its warp", step.site, step.block.index, step.warp * 32 + lane)}});
    }
    step.block.order.synchronise_lanes(step.warp, mask & living, (living & ~mask) == 0);
    rest &= ~(mask | 1U << lane);
  }
}

void KernelCheck::report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other,
                                    u32 other_thread) {
  if (!launch_.process.findings.is_new(FindingKind::kBarrierDivergence, address_of(&site), address_of(&other))) return;
  const bool is_skipped = &site == &other;
  launch_.process.findings.report(
      {FindingKind::kBarrierDivergence,
       is_skipped ? "some threads of a warp wait at a barrier, and others pass it by and go on working"
                  : "threads of one block wait at different barriers",
       "move __syncthreads() to where every thread of the block reaches it, the same number of times",
       {launch_.party("waits here", site, block.index, thread),
        launch_.party(is_skipped ? "does not wait here" : "waits here", other, block.index, other_thread)}});
}

void KernelCheck::forget(const Allocation* allocation, u64 address, u64 bytes) {
  const auto found = launch_.watched.find(allocation);
  if (found != launch_.watched.end()) found->second.shadow.clear(address - found->second.base(), bytes);
}

void KernelCheck::stuck(Dim3 block, u32 thread, u32 pc, std::string_view wait) {
  stuck_.push_back(launch_.task->party(launch_.process.findings, text("waits {}", wait), sites_.find(pc)));
  std::tie(stuck_.back().has_thread, stuck_.back().block, stuck_.back().thread) =
      std::tuple(true, block, launch_.info.block.position(thread));
}

void KernelCheck::end_early() {
  accesses_.races().settle_doubts();
  if (stuck_.empty()) return;
  launch_.process.findings.report(
      {FindingKind::kBarrierDivergence, "threads wait for others that never come, so the kernel cannot end",
       "make every thread that a barrier or a mask counts on reach it, the same number of times", std::move(stuck_)});
}

void KernelCheck::arrive(const Step& step) {
  const hooks::Sync& sync = step.dispatch.effects().sync;
  const unsigned lane = lowest_bit(step.lanes);
  const u32 thread = step.warp * 32 + lane;
  const u32 id = field(step.source(0, lane), 3, 0);
  const bool has_count = field(step.source(1, lane) >> sync.count_shift, 11, 0) != 0;
  BarrierState& barrier = step.block.barriers[id];
  WarpState& warp = step.state();
  if (has_count) {
    barrier.has_count = true;
    barrier.arriving = launch_.causality.join(barrier.arriving, step.block.order.release(step.warp));
  }
  if (!sync.waits) {
    barrier.has_leavers = true;
    return;
  }
  barrier.waiting_warps |= 1U << step.warp;
  if (const RegisterTaint* registers = step.registers())
    accesses_.insist_on_defined(step, registers->of(step.dispatch.instruction().guard).within(step.lanes), "a branch");

  // __syncthreads is barrier 0 with no count. The form that threads may reach from anywhere tests for divergence first.
  constexpr u32 kNearby = 16;
  const bool has_fixed_number = step.dispatch.instruction().operands.front().kind == sass::Operand::Kind::kNumber;
  const bool may_diverge = step.dispatch.pc() - warp.divergence_tested_at <= kNearby || !has_fixed_number;
  if (id != 0 || has_count || may_diverge) return;
  if (barrier.first == nullptr) std::tie(barrier.first, barrier.first_thread) = std::tuple(&step.site, thread);
  if (barrier.first != &step.site)
    report_divergence(*barrier.first, step.block, barrier.first_thread, step.site, thread);
  warp.waits_at = &step.site;
  warp.waiting_lanes |= step.lanes;
}

void KernelCheck::barrier_released(Dim3 index, u32 id, u32 warps) {
  BlockState& block = launch_.block_at(index);
  if (id >= block.barriers.size()) return;
  const BarrierState barrier = std::exchange(block.barriers[id], {});
  for (const unsigned number : SetBits(barrier.waiting_warps)) {
    WarpState& warp = block.warps[number];
    if (const u32 skipped = warp.stray_lanes & ~warp.waiting_lanes; skipped != 0 && warp.waits_at != nullptr)
      report_divergence(*warp.waits_at, block, number * 32 + lowest_bit(warp.waiting_lanes), *warp.waits_at,
                        number * 32 + lowest_bit(skipped));
    warp.waits_at = nullptr;
    warp.waiting_lanes = warp.stray_lanes = 0;
    warp.has_just_fenced = false;
    block.order.acquire(number, barrier.arriving);
  }
  if (!barrier.has_leavers && (!barrier.has_count || count_bits(warps) == block.warps.size()))
    block.order.synchronise_block();
}

void KernelCheck::cluster_barrier_released(Dim3 first_block) {
  Meeting& meeting = launch_.block_at(first_block).cluster_barrier;
  meeting.complete = meeting.arriving;
}

// A copy's arrival covers what the copy engine has written, and what its thread had seen when it began the copy.
void KernelCheck::mbarrier_used(unsigned warp, u32 address, hooks::MbarrierEvent event) {
  Meeting& meeting = launch_.neighbour(*block_, address >> 24)->mbarriers[address & 0xff'ffff];
  BlockOrder& order = block_->order;
  if (event == hooks::MbarrierEvent::kTested) return order.acquire(warp, meeting.complete);
  meeting.arriving = launch_.causality.join(meeting.arriving, order.release(warp));
  if (site_->is_asynchronous())
    meeting.arriving = launch_.causality.join(meeting.arriving, order.release_asynchronous());
  if (event == hooks::MbarrierEvent::kCompleted) meeting.complete = meeting.arriving;
}

void KernelCheck::reached(u32 thread, hooks::Space space, hooks::AccessKind kind, u64 address, u32 bytes) {
  if (site_ != nullptr && !site_->touches_no_state())
    accesses_.check_range(*site_, *block_, thread, space, kind != hooks::AccessKind::kLoad, address, bytes);
}

void KernelCheck::cluster_finished(Dim3 first_block) {
  std::vector<u32> ids;
  const BlockState& first = launch_.block_at(first_block);
  for (u32 rank = 0; rank < launch_.info.cluster.count(); ++rank) {
    const BlockState& block = *launch_.neighbour(first, rank);
    tainted_blocks_ -= block.tainted_warps != 0 ? 1 : 0;
    ids.push_back(block.id);
  }
  for (const u32 id : ids) launch_.blocks.erase(id);
  block_ = nullptr;
  ++finished_clusters_;
  accesses_.races().settle_doubts();
}

}  // namespace wg::check
