// Divergence and reconvergence. Lanes have their own program counters; those that share one form a split.
//
// One split of a warp runs at a time, until it waits, yields or exits. The compiler relies on that: the splits of a
// warp share its uniform registers.
#pragma once

#include <array>
#include <span>

#include "machine/sm/op.h"

namespace wg::sm {

enum class Wait : u8 {
  kNone,            // Ready to run.
  kConvergence,     // BSYNC. Gives up on partners that spin.
  kReconvergence,   // BSYNC.RECONVERGENT, which does not.
  kWarpSync,        // WARPSYNC
  kExclusive,       // WARPSYNC.EXCLUSIVE: then the partners run with no other lanes.
  kCollective,      // WARPSYNC.COLLECTIVE: then they run as one, even if they came from different places.
  kBarrier,         // BAR
  kClusterBarrier,  // UCGABAR_WAIT
};

struct Split {
  u32 lanes = 0;
  u32 pc = 0;
  Wait wait = Wait::kNone;
  u8 barrier = 0;
  u32 partners = 0;  // The lanes that must arrive, for a wait inside the warp.
};

class alignas(64) Warp {
 public:
  void start(u32 entry, u32 lanes) {
    pc = entry;
    active = alive = lanes;
    cycles = 0;
    parked_count_ = yields_ = starved_ = 0;
  }

  bool is_converged() const { return parked_count_ == 0; }
  std::span<const Split> parked() const { return {parked_.data(), parked_count_}; }

  // Takes lanes out of the running split. Call `resume` when done.
  void park(const Split& split);
  // The same for all 32, so that no other split exists.
  void park_whole(const Split& split) {
    active = 0;
    parked_[0] = split;
    parked_count_ = 1;
  }
  void exit(u32 lanes) {
    active &= ~lanes;
    alive &= ~lanes;
  }
  // If no lanes are running, picks the next split. `active` stays 0 if none can run.
  void resume() {
    if (active == 0 && parked_count_ != 0) choose_split();
  }

  // Sends some running lanes to `target`. The split at the lower address goes first.
  void branch(u32 lanes, u32 target);
  // Lets another split run. Returns true once the warp has yielded so often that it seems to spin.
  bool yield();
  // Takes lanes out of the partners of those that wait on a convergence barrier.
  void leave_convergence(u8 barrier, u32 partners, u32 lanes);
  // Where a lane goes on after a collective region.
  u32& after_collective(unsigned lane) { return after_collective_[lane]; }
  // Ends the wait for a barrier of the block or cluster.
  void wake(Wait wait, u8 barrier);

  u64 cycles = 0;
  u32 active = 0, alive = 0;
  u32 pc = 0;
  u32 reduction = 0;  // The result of its last BAR.RED.
  bool reduction_holds = false;

 private:
  void choose_split();
  Split take(unsigned index);
  void make_ready(unsigned index);
  u32 gathered_with(const Split& split) const;
  void release_with(Split split);
  bool run_together(Split split);
  bool give_up_innermost_convergence(bool last_resort);

  u8 parked_count_ = 0;
  u8 yields_ = 0;
  u8 starved_ = 0;                      // Yields in a row while other lanes waited to converge.
  std::array<Split, kLanes> parked_{};  // Oldest first.
  std::array<u32, kLanes> after_collective_{};
};

}  // namespace wg::sm
