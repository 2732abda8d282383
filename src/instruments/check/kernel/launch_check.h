// Checks one launch, and hands what it touched to the order of streams.
#pragma once

#include "instruments/check/kernel/accesses.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::check {

class LaunchCheck final : public hooks::LaunchWatcher {
 public:
  // The process must be locked.
  LaunchCheck(Process& process, std::shared_ptr<QueuedWork> work, const hooks::LaunchFacts& facts);

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void start(const hooks::LaunchInfo& info) override;
  void watch(u64 cluster, Dim3 first_block, hooks::ClusterWatchers& watchers) override;
  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override;

 private:
  void end_early();
  void leave_footprints();

  LaunchState launch_;
  std::unique_ptr<Accesses> accesses_;  // Once it has started.
};

}  // namespace wg::check
