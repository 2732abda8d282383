// Replays one launch on every SM at once: the work distributor, and the clock.
#pragma once

#include <functional>
#include <list>
#include <queue>

#include "instruments/perf/multiprocessor.h"

namespace wg::perf {

// The hardware, which outlives a launch with whatever its L2 holds. Its clock never goes back.
struct Chip {
  explicit Chip(const TimedGpu& of) : machine(of), memory(of) {}

  const TimedGpu& machine;
  MemorySystem memory;
  std::deque<Multiprocessor> sms;  // As many as have been used.
  Cycle now = 1 << 16;             // Far enough from zero that slack can be taken off it.
};

struct Placement {
  u64 block = 0;
  u32 sm = 0;
  Cycle start = 0, end = 0;
};

// Of what was replayed. The counters of SMs are summed.
struct ReplayResult {
  Cycle cycles = 0;
  u64 issued = 0, warp_cycles = 0;
  Cycle longest_cut_warp = 0;
  double steady_cycles_per_instruction = 0;  // While blocks replaced each other; 0 if none did.
  double clock_share = 1;
  SmCounters sms;
  u64 busiest_sm_cycles = 0;
  MemoryCounters memory;
  std::vector<Placement> placements;  // Of the first blocks.
};

class Replay {
 public:
  using Recycle = std::function<void(std::unique_ptr<ClusterRecording>)>;

  // The chip must be its own until it has finished.
  Replay(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program, Recycle recycle);

  // Runs until the cluster has a place.
  void add(std::unique_ptr<ClusterRecording> recording);
  ReplayResult finish();
  const Stage& stage() const { return stage_; }

 private:
  struct Vacancy {
    Cycle cycle;
    u64 order;
    u32 sm;

    bool operator>(const Vacancy& other) const { return std::pair(cycle, order) > std::pair(other.cycle, other.order); }
  };
  struct Mark {
    Cycle cycle = 0;
    u64 issued = 0;
  };

  Vacancy take_vacancy();
  void run_window();
  void open_every_gate();

  Chip& chip_;
  Stage stage_;
  Recycle recycle_;
  u32 warps_per_block_, cluster_size_, local_bytes_;
  u64 slots_, l1_bytes_;
  Cycle turnaround_;
  double clock_share_ = 1;

  Server distributor_;
  u64 dealt_ = 0, departed_ = 0;
  u32 used_sms_ = 0;
  std::priority_queue<Vacancy, std::vector<Vacancy>, std::greater<>> vacancies_;
  std::list<ResidentCluster> resident_;
  Cycle end_ = 0;
  Mark first_refill_, last_refill_;
  std::vector<Placement> placements_;
};

}  // namespace wg::perf
