// The unit that a host thread runs: the blocks of one cluster, which is a single block in most launches.
// As they never run on two threads at once, their shared memory needs no locks.
#pragma once

#include <memory>
#include <set>
#include <vector>

#include "machine/hooks/cluster_watcher.h"
#include "machine/hooks/timing.h"
#include "machine/sm/block.h"
#include "machine/sm/fault.h"
#include "machine/sm/in_flight.h"

namespace wg::sm {

class Cluster {
 public:
  enum class Outcome : u8 {
    kFinished,
    kPreempted,  // It used its quantum.
    kSpinning,   // It seems to wait for something outside itself.
  };

  Cluster() = default;
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  // Becomes cluster number `index` of a launch.
  void start(const Launch& launch, u64 index);
  // Runs for one turn, and adds what it did to `work`. Throws Fault.
  Outcome run(hooks::Work& work);

  // Whoever starts the cluster supplies them, and takes them away at its end.
  hooks::ClusterWatchers watchers;

  // Where it last stood.
  Dim3 last_block() const { return last_block_; }
  u32 last_pc() const { return last_pc_; }

  u64 number() const { return number_; }
  u32 size() const { return size_; }
  u32 blocks() const { return size_ * blocks_[0]->blocks; }  // More than `size` in a gang.
  Block& block(u32 rank) const { return *blocks_[rank]; }

  void arrive(const Block& block, unsigned warp, u32 lanes);
  // Whether any of these lanes arrived in the phase that is still open.
  bool is_pending(const Block& block, unsigned warp, u32 lanes) const {
    return (progress_.arrived[block.rank * kMaxWarps + warp] & lanes) != 0;
  }
  void lanes_exited() {
    if (progress_.any_arrived) release_if_complete();
  }

  // An mbarrier completed a phase, so resting warps have something new to see.
  void wake_resting();
  // Ends a group's run. Those of its warps come back to the same instruction in the cluster's next turn.
  void hold(Group& group, u32 warps);
  // Tells a wait on an mbarrier, which only this cluster can end, from a wait for the outside.
  void note_mbarrier_wait() {
    ++progress_.mbarrier_waits;
    progress_.has_failed_test = true;
  }
  void note_other_wait() { progress_.other_waits = true; }
  // It has looked at something that changes by itself, such as a clock.
  void note_outside() { progress_.has_seen_outside = true; }

  // The block lets the grid that depends on this one start.
  void trigger(const Block& block);

  // Since it started. They are counted only in a launch that is watched or followed.
  u64 dispatches() const { return progress_.dispatches; }
  void count_dispatch() { ++progress_.dispatches; }

  InFlight in_flight;

 private:
  friend class Snapshot;

  // All that one turn leaves to the next, beside the blocks.
  struct Progress {
    u64 dispatches = 0;
    u64 shuffle = 0;
    std::vector<u32> arrived;  // The lanes at the cluster barrier, by block and warp.
    bool any_arrived = false;
    u64 mbarrier_waits = 0;
    bool other_waits = false;
    u32 triggered = 0;  // By rank.

    // Since a phase last completed, or it last reached outside itself.
    bool has_failed_test = false, has_seen_outside = false;
    u64 idle_turns = 0;
  };

  Outcome take_turn(hooks::Work& work);
  void release_if_complete();
  bool run_block(Block& block, hooks::Work& work);
  Outcome judge_idle();
  bool goes_in_circles();
  [[noreturn]] void throw_deadlock() const;
  [[noreturn]] void throw_leak(const Block& block) const;

  const Launch* launch_ = nullptr;
  u64 prepared_for_ = 0;
  std::vector<std::unique_ptr<Block>> blocks_;
  u32 size_ = 0;
  u64 teams_ = 0;  // In each block.
  i64 budget_ = 0;
  u64 number_ = 0;
  Dim3 last_block_;
  u32 last_pc_ = 0;
  Progress progress_;
  std::set<u64> idle_states_;
};

}  // namespace wg::sm
