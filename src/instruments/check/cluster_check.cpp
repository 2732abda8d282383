#include "instruments/check/cluster_check.h"

#include "machine/sm/access.h"
#include "machine/sm/isa/shuffle.h"
#include "support/text.h"

namespace wg::check {
namespace {

using Role = Site::Role;

constexpr u32 kEveryLane = 0xffff'ffff;
// ptxas counts groups of cp.async on this one.
constexpr u8 kCopyScoreboard = 0;
constexpr u64 kHeapAlignment = 16;

// Whether the instruction looks at something that another may change. After a fence, even a plain load does.
bool may_poll(const Site& site, const hooks::Dispatch& dispatch) {
  if (site.role == Site::Role::kClock) return true;
  if (site.role == Site::Role::kFence) return site.scope > Scope::kBlock;
  return site.scope != Scope::kNone && (site.gives_old_value || !dispatch.effects().writes.empty());
}

}  // namespace

ClusterCheck::ClusterCheck(LaunchState& launch, Accesses& accesses, Dim3 first_block)
    : launch_(launch), accesses_(accesses) {
  const hooks::LaunchInfo& info = launch.info;
  const u32 warps = low_word(divide_up(info.block.count(), 32));
  blocks_.reserve(info.cluster.count());
  for (u32 rank = 0; rank < info.cluster.count(); ++rank) {
    const Dim3 within = info.cluster.position(rank);
    const Dim3 index{first_block.x + within.x, first_block.y + within.y, first_block.z + within.z};
    const u32 id = index.x + info.grid.x * (index.y + info.grid.y * index.z);
    BlockState& block =
        blocks_.emplace_back(BlockState{index, id, rank, {launch.causality, id, warps}, std::vector<WarpState>(warps)});
    block.shared_definedness = {info.shared_bytes, kDefined};
    block.shared_definedness.set(launch.shared.start, launch.shared.bytes, kNeverWritten);
  }
  for (BlockState& block : blocks_) block.cluster = blocks_;
}

// Most instructions only compute, on defined values. Those are passed over without the lock: a module's sites are used
// by one device, which runs one checked launch at a time.
void ClusterCheck::before(const hooks::Dispatch& dispatch) {
  Site& site = launch_.sites.at(dispatch);
  if (site.bank0_offset != 0 && std::ranges::count(launch_.shared.reserve_fields, site.bank0_offset) != 0)
    accesses_.uses_reserve = true;
  BlockState& block = blocks_[dispatch.rank()];
  if (site.touches_no_state() && block.tainted_warps == 0) return;
  const u32 warps = dispatch.warps() & (site.touches_no_state() ? block.tainted_warps : kEveryLane);
  if (warps == 0) return;

  Process& process = launch_.process;
  const Process::Lock lock(process.mutex);
  if (may_poll(site, dispatch)) process.polls.fetch_add(1, std::memory_order_relaxed);
  QueuedWork& work = *launch_.work;
  const bool had_talked = work.talks_to_host;

  std::array<u32, 32> active, executing;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  dispatch.lanes(active, executing);
  for (const unsigned warp : SetBits(warps)) {
    const Step step{dispatch, site, block, warp, executing[warp]};
    take(step);
    if (step.registers() != nullptr && step.registers()->is_clean()) block.tainted_warps &= ~(1U << warp);
  }

  if (site.role == Role::kFence && site.scope == Scope::kSystem) work.has_fenced_for_host = true;
  // The host may see the flag long before the kernel ends.
  if (work.talks_to_host && !had_talked) {
    process.host_guard.look(HostGuard::Moment::kOnDevice);
    process.tell_host(work.clock);
  }
}

void ClusterCheck::take(const Step& step) {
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
  // A warp's first step after a wait for the cluster is the first at which the barrier is known to have opened.
  if (step.lanes != 0 && warp.awaits_cluster) {
    warp.awaits_cluster = false;
    order.acquire(step.warp, cluster_barrier_.complete);
  }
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
    case Role::kClusterArrive:
      cluster_barrier_.arriving = launch_.causality.join(cluster_barrier_.arriving, order.release(step.warp));
      warp.has_just_fenced = false;
      break;
    case Role::kClusterWait: warp.awaits_cluster = true; break;
    case Role::kWarpSync: synchronise_warp(step); break;
    case Role::kFence:
      order.fence(step.warp, step.site.scope);
      warp.has_just_fenced = true;
      launch_.work->has_fenced = launch_.work->has_fenced || step.site.scope > Scope::kBlock;
      break;
    case Role::kProxyFence: order.fence_proxy(step.warp); break;
    default: break;
  }
}

void ClusterCheck::complete_copies(const Step& step, u32 groups_before) {
  std::erase_if(step.state().copies, [&](const PendingCopy& copy) {
    if (copy.group < groups_before) accesses_.races().complete(step.block, step.warp, copy);
    return copy.group < groups_before;
  });
}

// Reading a lane that takes no part is harmless if the value is dropped, so it only makes the value undefined.
void ClusterCheck::shuffle(const Step& step) {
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
    const Taint taint = launch_.process.taint_sources.taint_from(step.site, [&] {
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

void ClusterCheck::report_partial_warp(const Step& step) {
  if (!launch_.process.findings.is_new(FindingKind::kBarrierDivergence, address_of(&step.site))) return;
  const u32 thread = step.warp * 32 + lowest_bit(step.lanes);
  launch_.process.findings.report({FindingKind::kBarrierDivergence,
                                   "part of a warp executes a matrix instruction, which then does nothing",
                                   "launch whole warps, and let all 32 lanes reach it, with zeros if they have no data",
                                   {launch_.party(text("executes it; only lanes {:#010x} are there", step.lanes),
                                                  step.site, step.block.index, thread)}});
}

// Where ptxas knows that the lanes are together, __syncwarp is a NOP. Otherwise each lane waits for those of its mask.
void ClusterCheck::synchronise_warp(const Step& step) {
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

void ClusterCheck::report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other,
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

// Whoever used these bytes of the heap before cannot race with their new owner.
void ClusterCheck::allocated(u64 address, u64 bytes) {
  Process& process = launch_.process;
  const Process::Lock lock(process.mutex);
  const std::shared_ptr<Allocation> heap = process.allocations.at(address);
  for (const auto& [id, launch] : process.launches) {
    const auto found = launch->used.find(heap.get());
    if (found != launch->used.end())
      found->second.shadow.clear(address - found->second.base(), round_up(bytes, kHeapAlignment));
  }
}

void ClusterCheck::stuck(u32 rank, unsigned thread, u32 pc, std::string_view wait) {
  const Process::Lock lock(launch_.process.mutex);
  Party party = launch_.work->party(launch_.process.findings, text("waits {}", wait), launch_.sites.find(pc));
  party.has_thread = true;
  party.block = blocks_[rank].index;
  party.thread = launch_.info.block.position(thread);
  launch_.stuck.push_back(std::move(party));
}

void ClusterCheck::arrive(const Step& step) {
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

void ClusterCheck::barrier_released(u32 rank, u32 id, u32 warps) {
  const Process::Lock lock(launch_.process.mutex);
  BlockState& block = blocks_[rank];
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

void ClusterCheck::cluster_barrier_released() { cluster_barrier_.complete = cluster_barrier_.arriving; }

// A copy's arrival covers what the copy engine has written, and what its thread had seen when it began the copy.
void ClusterCheck::mbarrier_used(const hooks::Dispatch& dispatch, unsigned warp, u32 address,
                                 hooks::MbarrierEvent event) {
  Meeting& meeting = blocks_[address >> sm::kSharedOffsetBits].mbarriers[address & sm::kSharedOffsetMask];
  BlockOrder& order = blocks_[dispatch.rank()].order;
  if (event == hooks::MbarrierEvent::kTested) return order.acquire(warp, meeting.complete);
  meeting.arriving = launch_.causality.join(meeting.arriving, order.release(warp));
  if (launch_.sites.at(dispatch).is_asynchronous())
    meeting.arriving = launch_.causality.join(meeting.arriving, order.release_asynchronous());
  if (event == hooks::MbarrierEvent::kCompleted) meeting.complete = meeting.arriving;
}

void ClusterCheck::reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  Site& site = launch_.sites.at(dispatch);
  if (site.touches_no_state() || site.role == Role::kUndeclared) return;
  const Process::Lock lock(launch_.process.mutex);
  accesses_.check_range(site, blocks_[dispatch.rank()], reach);
}

void ClusterCheck::finish(bool /*is_complete*/) {
  const Process::Lock lock(launch_.process.mutex);
  accesses_.races().report_deferred();
}

}  // namespace wg::check
