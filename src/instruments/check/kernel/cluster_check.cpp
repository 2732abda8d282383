#include "instruments/check/kernel/cluster_check.h"

#include "instruments/check/kernel/family.h"

namespace wg::check {
namespace {

using Role = Site::Role;

constexpr u64 kHeapAlignment = 16;

// Whether the instruction looks at something that another may change. After a fence, even a plain load does.
bool may_poll(const Site& site, const hooks::Dispatch& dispatch) {
  if (site.role == Site::Role::kClock) return true;
  if (site.role == Site::Role::kFence) return site.scope > Scope::kBlock;
  return site.scope != Scope::kNone && (site.gives_old_value || !dispatch.effects().writes.empty());
}

}  // namespace

ClusterCheck::ClusterCheck(LaunchState& launch, Accesses& accesses, Dim3 first_block)
    : launch_(launch),
      accesses_(accesses),
      async_work_(launch, accesses.races()),
      tensor_memory_(launch, accesses),
      barriers_(launch),
      cluster_barrier_(launch.causality) {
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
    block.shared_definedness.set(launch.shared.start, launch.shared.bytes, {kNeverWritten});
  }
  for (BlockState& block : blocks_) block.cluster = blocks_;
}

// Most instructions only compute, on defined values. Those are passed over without the lock.
void ClusterCheck::before(const hooks::Dispatch& dispatch) {
  Site& site = launch_.sites.at(dispatch);
  if (site.bank0_offset != 0 && std::ranges::count(launch_.shared.reserve_fields, site.bank0_offset) != 0)
    accesses_.uses_reserve = true;
  BlockState& block = blocks_[blocks_.size() == 1 ? 0 : dispatch.rank()];
  const u32 followed = site.touches_no_state() ? block.tainted_warps | block.multiplying_warps : kEveryLane;
  if (followed == 0) return;
  const u32 warps = dispatch.warps() & followed;
  if (warps == 0) return;

  const auto lock = launch_.lock();
  if (launch_.is_attempt()) {
    if (site.deals_with_outside) throw hooks::Attempt::GiveUp{};
  } else if (may_poll(site, dispatch)) {
    launch_.process().polls.fetch_add(1, std::memory_order_relaxed);
  }
  QueuedWork& work = *launch_.work;
  const bool had_talked = work.talks_to_host;

  std::array<u32, 32> active, executing;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  dispatch.lanes(active, executing);
  for (const unsigned warp : SetBits(warps)) {
    const Step step{dispatch, site, block, warp, executing[warp]};
    if (site.follows_call || site.is_call) follow_calls(step, active[warp]);
    if (bit(block.multiplying_warps, warp) && site.role != Role::kProduct && step.lanes != 0)
      async_work_.check_registers(step);
    if (RegisterTaint* registers = step.registers()) registers->arrive_at(site.pc, active[warp]);
    take(step);
    if (step.registers() != nullptr && step.registers()->is_clean()) block.tainted_warps &= ~(1U << warp);
  }

  if (site.role == Role::kFence && site.scope == Scope::kSystem) work.has_fenced_for_host = true;
  // The host may see the flag long before the kernel ends.
  if (work.talks_to_host && !had_talked) {
    launch_.process().host_guard.look(HostGuard::Moment::kOnDevice);
    launch_.process().tell_host(work.clock);
  }
}

void ClusterCheck::follow_calls(const Step& step, u32 active) {
  std::vector<u32>& stacks = step.state().call_stacks;
  stacks.resize(32);
  for (const unsigned lane : SetBits(step.site.follows_call ? active : 0))
    stacks[lane] = launch_.call_stacks.after_return_to(stacks[lane], step.site.pc);
  if (!step.site.is_call) return;
  last_call_ = &step.site;
  launch_.calling_block = &step.block;
  for (const unsigned lane : SetBits(step.lanes))
    stacks[lane] = launch_.call_stacks.after_call(stacks[lane], step.site);
}

void ClusterCheck::take(const Step& step) {
  RegisterTaint* registers = step.registers();
  const hooks::Effects& effects = *step.site.effects;
  if (effects.needs_whole_warp && step.lanes != 0 && step.lanes != kEveryLane)
    return barriers_.report_partial_warp(step);
  switch (step.site.role) {
    case Role::kCompute:
    case Role::kMatrix:
      if (registers != nullptr) registers->compute(step.dispatch, step.warp, step.lanes);
      return;
    case Role::kBranch:
      if (registers != nullptr) accesses_.taint().branch(step);
      return;
    case Role::kUndeclared:
      return launch_.process().findings.note_incomplete(
          text("`{}` does not declare what it accesses or orders", step.site.place.instruction),
          "report this as a bug of warpglass");
    case Role::kDivergenceTest: step.state().divergence_tested_at = step.site.pc; return;
    case Role::kAccess:
    case Role::kSmallCopy:
    case Role::kRemoteStore:
    case Role::kMbarrierInit:
    case Role::kMbarrier: return access(step);
    default: break;
  }
  if (step.lanes == 0) return;
  if (step.site.role == Role::kShuffle) {
    if (effects.shuffle == hooks::Shuffle::kButterfly)
      step.state().butterflies |= step.source(1, lowest_bit(step.lanes)) % 32;
    return accesses_.taint().shuffle(step);
  }
  if (step.site.role == Role::kProduct) return multiply(step);
  if (registers != nullptr) {
    if (step.site.role == Role::kBarrier)
      accesses_.taint().insist_on_defined(step, registers->of(step.dispatch.instruction().guard), step.lanes,
                                          "a branch");
    registers->clear_results(effects, step.lanes);
  }
  synchronise(step);
}

inline void ClusterCheck::access(const Step& step) {
  WarpState& warp = step.state();
  if (warp.waits_at != nullptr) warp.stray_lanes |= step.lanes;
  if (step.lanes != 0 && step.site.role == Role::kSmallCopy) AsyncWork::begin_small_copy(step);
  if (step.lanes != 0 && step.site.role == Role::kRemoteStore) AsyncWork::begin_bulk_copy(step);
  if (!step.site.effects->accesses.empty()) accesses_.check(step);
}

void ClusterCheck::multiply(const Step& step) {
  AsyncWork::begin_product(step);
  step.dispatch.operand_lines(step.warp, lines_);
  accesses_.check_operands(step, lines_);
  accesses_.taint().multiply(step, lines_);
}

void ClusterCheck::synchronise(const Step& step) {
  BlockOrder& order = step.block.order;
  switch (step.site.role) {
    case Role::kBulkCopy: return AsyncWork::begin_bulk_copy(step);
    case Role::kCommitCopies: return AsyncWork::commit_copies(step);
    case Role::kWaitForCopies: return async_work_.wait_for_copies(step);
    case Role::kWaitForProducts: return async_work_.wait_for_products(step);
    case Role::kWaitForTensorStores: return tensor_memory_.wait_for_stores(step);
    case Role::kBarrier: return barriers_.arrive(step);
    case Role::kWarpSync: return barriers_.synchronise_warp(step);
    case Role::kClusterArrive: return cluster_barrier_.arrive(step);
    case Role::kClusterWait: return cluster_barrier_.wait(step);
    case Role::kInvalidate: return order.invalidate(step.warp);
    case Role::kWaitForPrimary: return accesses_.early_start().wait(step);
    case Role::kTrigger: return accesses_.early_start().trigger(step);
    case Role::kFence: step.state().has_just_fenced = true; return order.fence(step.warp, step.site.scope);
    case Role::kProxyFence:
      step.state().has_just_fenced = false;  // ptxas puts a fence before it.
      if (step.dispatch.effects().sync.is_for_shared) order.fence_proxy(step.warp);
      return;
    default: return;
  }
}

// Whoever used these bytes of the heap before cannot race with their new owner.
void ClusterCheck::allocated(u64 address, u64 bytes) {
  Process& process = launch_.process();
  const Process::Lock lock(process.mutex);
  const std::shared_ptr<Allocation> heap = process.allocations.at(address);
  if (heap == nullptr) return;
  heap->is_heap = true;
  heap->definedness.set(address - heap->address, bytes, {kNeverWritten});
  process.heap.add(address, bytes, {launch_.work, last_call_});
  if (launch_.kin.family != nullptr)
    launch_.kin.family->forget(*heap, {address, address + round_up(bytes, kHeapAlignment)});
  for (const auto& [id, launch] : process.launches) {
    const auto found = launch->used.find(heap.get());
    if (found != launch->used.end())
      found->second.shadow.clear(address - found->second.base(), round_up(bytes, kHeapAlignment));
  }
}

void ClusterCheck::freed(u64 address) {
  const auto lock = launch_.lock();
  launch_.process().heap.remove(address, {launch_.work, last_call_});
}

void ClusterCheck::stuck(u32 rank, unsigned thread, u32 pc, std::string_view wait) {
  if (launch_.is_attempt()) return;  // The fault ends it.
  const auto lock = launch_.lock();
  Party party = launch_.work->party(launch_.process().findings, text("waits {}", wait), launch_.sites.find(pc));
  party.has_thread = true;
  party.block = blocks_[rank].index;
  party.thread = launch_.info.block.position(thread);
  launch_.stuck.push_back(std::move(party));
}

void ClusterCheck::barrier_released(u32 rank, u32 id, u32 warps) {
  const auto lock = launch_.lock();
  barriers_.open(blocks_[rank], id, warps);
}

void ClusterCheck::cluster_barrier_released() { cluster_barrier_.open(blocks_); }

// A copy's delivery also passes on what its thread had seen when it began the copy.
void ClusterCheck::mbarrier_used(const hooks::Dispatch& dispatch, unsigned warp, u32 address,
                                 hooks::MbarrierEvent event) {
  if (event == hooks::MbarrierEvent::kFailed) return;
  const auto lock = launch_.lock();
  const Step step{dispatch, launch_.sites.at(dispatch), blocks_[dispatch.rank()], warp, dispatch.executing_lanes(warp)};
  accesses_.check_mbarrier(step, address);

  BlockState& owner = blocks_[address >> sm::kSharedOffsetBits];
  MbarrierOrder& mbarrier =
      owner.mbarriers.try_emplace(address & sm::kSharedOffsetMask, launch_.causality).first->second;
  if (event == hooks::MbarrierEvent::kPassed) return mbarrier.pass(step.block.order, warp);
  if (step.site.is_asynchronous())
    launch_.flights.at(step.block.id, step.state().flight).phases.push_back({mbarrier.completion(), owner.rank});
  if (step.site.role == Role::kArriveAfterCopies) mbarrier.arrive(async_work_.release_copies(step.block, warp));
  if (step.site.role == Role::kArriveAfterTensorWork) mbarrier.arrive(tensor_memory_.commit(step));
  if (&owner == &step.block && !dispatch.effects().writes.empty()) mbarrier.give_token(warp);
  mbarrier.arrive(step.block.order.release(warp));
  if (event == hooks::MbarrierEvent::kCompleted) mbarrier.complete_phase();
}

void ClusterCheck::reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) {
  Site& site = launch_.sites.at(dispatch);
  if (site.role <= Role::kUndeclared) return;
  const auto lock = launch_.lock();
  BlockState& block = blocks_[dispatch.rank()];
  last_reacher_ = reach.thread;
  if (site.role == Role::kBulkCopy) AsyncWork::note_range(site, block, reach);
  accesses_.check_range(dispatch, site, block, reach);
}

void ClusterCheck::tensor_work(const hooks::Dispatch& dispatch, unsigned warp, const hooks::TensorWork& work) {
  const auto lock = launch_.lock();
  tensor_memory_.add(
      {dispatch, launch_.sites.at(dispatch), blocks_[dispatch.rank()], warp, dispatch.executing_lanes(warp)}, work);
}

void ClusterCheck::moved(const hooks::Dispatch& dispatch, const hooks::Moved& moved) {
  const auto lock = launch_.lock();
  accesses_.taint().copy(launch_.sites.at(dispatch), blocks_[dispatch.rank()], last_reacher_, moved);
}

void ClusterCheck::finish(bool is_complete) {
  const auto lock = launch_.lock();
  for (BlockState& block : blocks_) {
    accesses_.races().report_deferred(block);
    if (!is_complete) continue;
    async_work_.check_exit(block);
    check_visits_at_exit(launch_, block);
  }
}

}  // namespace wg::check
