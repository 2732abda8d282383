// Checks a launch on every thread of the device, in the hope that it is correct and that its clusters share nothing.
//
// An attempt never reports. Whatever would be a finding ends it, and so does whatever lets clusters see each other or
// the world outside: an atomic on global memory, a call to the driver, a clock. The launch is then undone, and checked
// in turn. An attempt that stands has run each cluster on the values that it would have had in turn, so neither that it
// stands nor what it leaves depends on the threads.
//
// Each cluster is followed as in turn, but for global memory (access_log.h), with a LaunchState that it has to itself.
#pragma once

#include <deque>

#include "instruments/check/kernel/access_log.h"
#include "instruments/check/kernel/accesses.h"
#include "machine/hooks/attempt.h"

namespace wg::check {

class LaunchAttempt final : public hooks::Attempt {
 public:
  // If the attempt stands, `launch` is left with its footprints.
  LaunchAttempt(LaunchState& launch, u32 threads) : launch_(launch), threads_(threads), allocations_(launch.owner) {}

  std::shared_ptr<hooks::ClusterWatcher> watch(Dim3 first_block) override;
  bool end(bool is_complete) override;

  bool has_strong_accesses() const { return has_strong_accesses_; }

 private:
  // It serves one cluster at a time.
  struct alignas(64) Worker {
    Worker(const LaunchState& of, MarkedAllocations& allocations);

    std::atomic<bool> is_busy = true;
    AccessLog log;
    LaunchState launch;
    Accesses accesses;
  };
  class Cluster;

  Worker& take_worker();
  bool stands();
  void leave_footprints(MarkedMemory& memory);

  LaunchState& launch_;
  u32 threads_;
  MarkedAllocations allocations_;
  std::mutex mutex_;  // For the list.
  std::deque<Worker> workers_;
  bool has_strong_accesses_ = false;
};

}  // namespace wg::check
