// Checks one launch, and hands what it touched to the order of streams.
#pragma once

#include "instruments/check/kernel/launch_attempt.h"
#include "instruments/check/kernel/parent_check.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::check {

class LaunchCheck final : public hooks::LaunchWatcher {
 public:
  // The process must be locked.
  LaunchCheck(Process& process, std::shared_ptr<QueuedWork> work, const hooks::LaunchFacts& facts,
              ParentCheck::WatchTransfer watch_transfer, Kin kin = {});

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void allow_threads(u32 count) override { threads_ = count; }
  void start(const hooks::LaunchInfo& info) override;
  hooks::Attempt* attempt() override;
  void watch(u64 cluster, Dim3 first_block, hooks::ClusterWatchers& watchers) override;
  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override;
  void ended() override;
  hooks::ParentWatcher* as_parent() override { return &parent_; }

 private:
  void end_early();
  void leave_footprints();
  void leave_past();

  LaunchState launch_;
  ParentCheck parent_;
  bool is_child_;
  u32 threads_ = 1;
  std::unique_ptr<Accesses> accesses_;  // Once it has started.
  std::unique_ptr<LaunchAttempt> attempt_;
};

}  // namespace wg::check
