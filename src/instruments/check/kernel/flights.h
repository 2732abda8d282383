// How each piece of a launch's asynchronous work has been seen to end.
//
// A flight is the accesses that end together: one bulk copy, or one group of cp.async or of wgmma. It takes a tick of
// its block, which names it. The simulator does the work at once, but a thread is ordered after it only if the thread
// is ordered after one of its waits or phases.
#pragma once

#include <algorithm>
#include <vector>

#include "instruments/check/kernel/causality.h"

namespace wg::check {

struct Flight {
  struct Wait {
    Event event;
    u32 lanes = 0;
  };
  // A multicast completes on an mbarrier in each block that it writes.
  struct Phase {
    Event completion;
    u32 rank = 0;
  };

  // The two-block form of TMA may tell the mbarrier of the peer of the block that it writes.
  u32 rank_told_for(u32 written) const {
    return std::ranges::count(phases, written, &Phase::rank) != 0 ? written : written ^ 1;
  }

  std::vector<Wait> waits;
  std::vector<Phase> phases;
};

class Flights {
 public:
  Flight& at(u32 block, Tick tick) { return flights_[join(tick, block)]; }
  void clear() {
    if (!flights_.empty()) flights_.clear();
  }

 private:
  std::unordered_map<u64, Flight> flights_;
};

}  // namespace wg::check
