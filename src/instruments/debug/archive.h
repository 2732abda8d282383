// Traces and indices of the history's stretches, each made by a replay when it is first needed.
#pragma once

#include "instruments/debug/store_index.h"
#include "instruments/debug/warp_trace.h"

namespace wg::debug {

class Archive {
 public:
  // Nothing has run past `limit`.
  Archive(const History& history, const wire::Moment& limit) : replay_(history), limit_(limit) {}

  // These throw Refusal as a replay does.
  std::shared_ptr<const WarpTrace> trace_of(const Stretch& stretch, const wire::Thread& thread);
  std::shared_ptr<const StoreIndex> stores_of(const Stretch& stretch, std::optional<u64> cluster);

  // Whether a cluster had a turn in a stretch, and whether that was its first.
  struct Presence {
    bool is_there = false, begins = false;
    u64 dispatches = 0;
    u32 last_turn = 0;
  };
  Presence presence(const Stretch& stretch, u64 cluster);

  // The warp instructions that it has run again.
  u64 work() const { return work_; }

 private:
  void run(const Stretch& stretch, std::optional<u64> cluster, Visitor& visitor);

  Replay replay_;
  wire::Moment limit_;
  std::map<std::tuple<u64, u64, u32>, std::shared_ptr<WarpTrace>> traces_;  // By epoch, cluster and warp of that.
  std::map<std::pair<u64, std::optional<u64>>, std::shared_ptr<StoreIndex>> stores_;
  std::map<std::pair<u64, u64>, Presence> presences_;
  u64 bytes_ = 0, work_ = 0;
};

}  // namespace wg::debug
