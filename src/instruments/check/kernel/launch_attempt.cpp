#include "instruments/check/kernel/launch_attempt.h"

#include "instruments/check/kernel/cluster_check.h"

namespace wg::check {

class LaunchAttempt::Cluster final : public ClusterCheck {
 public:
  Cluster(Worker& worker, Dim3 first_block)
      : ClusterCheck(worker.launch, worker.accesses, first_block), worker_(worker) {}

  // A race that is not known yet may have given it a loop with no end.
  void before(const hooks::Dispatch& dispatch) override {
    constexpr u64 kMostDispatches = 1 << 25;
    if (++dispatches_ > kMostDispatches) throw GiveUp{};
    ClusterCheck::before(dispatch);
  }

  void finish(bool is_complete) override {
    if (!is_complete) return worker_.log.abandon();
    ClusterCheck::finish(true);
    worker_.log.settle();
    worker_.accesses.forget_cluster();
    worker_.is_busy.store(false, std::memory_order_release);
  }

 private:
  Worker& worker_;
  u64 dispatches_ = 0;
};

LaunchAttempt::Worker::Worker(const LaunchState& of, MarkedAllocations& allocations)
    : log(allocations),
      launch{of.owner, of.info, of.shared, of.constant_bytes, of.work, of.sites, of.variables, &log},
      accesses(launch) {}

// A thread keeps to the worker that it had last, which is in its cache.
LaunchAttempt::Worker& LaunchAttempt::take_worker() {
  thread_local std::pair<u64, Worker*> latest;  // With the number of its launch.
  const auto take = [](Worker& worker) { return !worker.is_busy.exchange(true, std::memory_order_acquire); };
  if (latest.first == launch_.info.id && take(*latest.second)) return *latest.second;
  const std::scoped_lock lock(mutex_);
  const auto idle = std::ranges::find_if(workers_, take);
  latest = {launch_.info.id, idle != workers_.end() ? &*idle : &workers_.emplace_back(launch_, allocations_)};
  return *latest.second;
}

std::shared_ptr<hooks::ClusterWatcher> LaunchAttempt::watch(Dim3 first_block) {
  return std::make_shared<Cluster>(take_worker(), first_block);
}

// What only the whole launch can tell.
bool LaunchAttempt::stands() {
  for (const auto& [address, memory] : allocations_.all()) {
    if (memory.allocation()->freed) return false;
  }
  VariableBounds bounds(launch_);
  for (const Worker& worker : workers_) bounds.join(worker.accesses.variable_bounds());
  return !bounds.has_overrun();
}

void LaunchAttempt::leave_footprints(MarkedMemory& memory) {
  Allocation& allocation = *memory.allocation();
  UsedAllocation& used = launch_.used[&allocation] = {memory.allocation()};
  AccessLog::Witnesses witnesses;
  for (const Worker& worker : workers_) {
    const auto part = worker.log.parts().find(allocation.address);
    if (part == worker.log.parts().end()) continue;
    for (const auto& [user, witness] : part->second.witnesses) {
      if (AccessLog::Witness& best = witnesses[user]; witness.is_better_than(best)) best = witness;
    }
  }
  for (auto& [user, runs] : memory.take_runs(threads_)) {
    const auto [site, writes] = user;
    for (const Run& run : writes ? runs.all() : std::span<const Run>())
      allocation.definedness.set(run.start - allocation.address, run.end - run.start, {});
    const auto [address, block, thread] = witnesses[user];
    used.footprints.push_back({launch_.work, site, writes, false, std::move(runs), address,
                               launch_.info.grid.position(block), launch_.info.block.position(thread)});
  }
  std::ranges::sort(used.footprints, {}, [](const Footprint& one) { return std::pair(!one.writes, one.site->pc); });
}

bool LaunchAttempt::end(bool is_complete) {
  const Process::Lock lock(launch_.owner.mutex);
  const bool is_kept = is_complete && stands();
  for (auto& [address, memory] : allocations_.all()) {
    if (is_kept) {
      leave_footprints(memory);
    } else {
      memory.restore_claimed();
      --memory.allocation()->running_launches;
    }
  }
  for (Worker& worker : workers_) {
    if (!is_kept) break;
    has_strong_accesses_ = has_strong_accesses_ || worker.accesses.races().has_strong_accesses();
    for (const auto& [rule, site, other] : worker.launch.forgiven) launch_.forgive(rule, site, other);
  }
  workers_.clear();
  allocations_.all().clear();
  return is_kept;
}

}  // namespace wg::check
