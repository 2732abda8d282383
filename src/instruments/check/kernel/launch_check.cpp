#include "instruments/check/kernel/launch_check.h"

#include "code/binary/cubin.h"
#include "instruments/check/kernel/cluster_check.h"
#include "support/frameworks.h"
#include "support/names.h"

namespace wg::check {
namespace {

Sites& sites_of(Process& process, const hooks::ModuleFacts& module) {
  return process.modules.try_emplace(module.id, process.sink.keep_cubin(module.id, module.cubin)).first->second;
}

}  // namespace

LaunchCheck::LaunchCheck(Process& process, std::shared_ptr<QueuedWork> work, const hooks::LaunchFacts& facts,
                         ParentCheck::WatchTransfer watch_transfer, Kin kin)
    : launch_{.owner = process,
              .shared = facts.shared,
              .constant_bytes = facts.module.constant_bytes,
              .work = std::move(work),
              .sites = sites_of(process, facts.module),
              .variables = process.layouts[facts.module.id].of(facts),
              .kin = std::move(kin)},
      parent_(launch_, watch_transfer),
      is_child_(launch_.kin.family != nullptr) {
  launch_.work->kernel_name = facts.kernel.name;
}

void LaunchCheck::start(const hooks::LaunchInfo& info) {
  Process& process = launch_.process();
  const Process::Lock lock(process.mutex);
  launch_.info = info;
  accesses_ = std::make_unique<Accesses>(launch_);
  if (!is_child_) process.order.begin(*launch_.work);
  process.launches[info.id] = &launch_;
}

// A dependent launch is compared with the kernels before it as it runs.
hooks::Attempt* LaunchCheck::attempt() {
  if (launch_.work->overlaps_from == 0) attempt_ = std::make_unique<LaunchAttempt>(launch_, threads_);
  return attempt_.get();
}

void LaunchCheck::watch(u64 /*cluster*/, Dim3 first_block, hooks::ClusterWatchers& watchers) {
  watchers.push_back(std::make_shared<ClusterCheck>(launch_, *accesses_, first_block));
}

// The host learns of the fault, and so of all the work before it.
void LaunchCheck::end_early() {
  Process& process = launch_.process();
  if (!launch_.stuck.empty()) {
    const bool has_mbarrier =
        std::ranges::any_of(launch_.stuck, [](const Party& party) { return mentions(party.action, {"mbarrier"}); });
    process.findings.report(
        {FindingKind::kBarrierDivergence, "threads wait for others that never come, so the kernel cannot end",
         has_mbarrier ? "check the mbarrier's count against its arrivals, the bytes that it expects against those that "
                        "are copied, and the parity of the wait"
                      : "make every thread that a barrier or a mask counts on reach it, the same number of times",
         std::move(launch_.stuck)});
  }
  launch_.work->talks_to_host = true;
  process.note_cut_short(name_in_message(launch_.work->kernel_name));
}

// Flags go first, as they may order the rest.
void LaunchCheck::leave_footprints() {
  const Races& races = accesses_->races();
  const bool has_strong_accesses =
      races.has_strong_accesses() || (attempt_ != nullptr && attempt_->has_strong_accesses());
  std::map<u64, UsedAllocation*> by_address;
  for (auto& [key, used] : launch_.used) {
    if (used.allocation->kind == Allocation::Kind::kDriver || used.allocation->freed) continue;
    if (used.footprints.empty()) used.footprints = races.footprints(used);
    by_address[used.allocation->address] = &used;
  }
  for (const bool strong : {true, false}) {
    for (const auto& [address, used] : by_address) {
      for (Footprint& footprint : used->footprints) {
        if (footprint.is_strong != strong) continue;
        Allocation& allocation = *used->allocation;
        if (footprint.writes) {
          allocation.writer = launch_.work;
          allocation.writer_site = footprint.site;
          allocation.may_hold_count = allocation.may_hold_count || has_strong_accesses;
        }
        if (launch_.kin.family != nullptr) launch_.kin.family->add(*launch_.kin.member, used->allocation, footprint);
        launch_.process().order.add(allocation, std::move(footprint));
      }
    }
  }
}

// Its children may be yet to run.
void LaunchCheck::leave_past() {
  if (launch_.kin.member->children.empty()) return;
  launch_.kin.family->keep(*launch_.kin.member,
                           std::make_unique<Relative::Past>(Relative::Past{
                               launch_.work, launch_.info.grid, launch_.info.block, std::move(launch_.causality),
                               accesses_->races().sites(), std::move(launch_.used)}));
}

void LaunchCheck::ended() {
  if (launch_.kin.family == nullptr) return;
  const Process::Lock lock(launch_.process().mutex);
  launch_.kin.family->end(*launch_.kin.member);
  if (!is_child_) launch_.process().order.end(*launch_.work);
  launch_.kin = {};
}

std::optional<hooks::Demand> LaunchCheck::finish(const hooks::LaunchEnding& ending) {
  Process& process = launch_.process();
  const Process::Lock lock(process.mutex);
  process.host_guard.look(HostGuard::Moment::kOnDevice);
  accesses_->finish();
  if (!ending.is_complete) end_early();
  leave_footprints();

  const QueuedWork& work = *launch_.work;
  if (work.talks_to_host) process.tell_host(work.clock);
  for (const auto& [key, used] : launch_.used) {
    process.guard(used.allocation, work);
    --used.allocation->running_launches;
  }
  launch_.kin.family == nullptr ? process.order.end(work) : leave_past();
  process.launches.erase(launch_.info.id);
  launch_.used.clear();  // An allocation is the process's, so it is let go under the lock.
  return std::nullopt;
}

}  // namespace wg::check
