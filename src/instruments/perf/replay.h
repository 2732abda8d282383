// Replays one launch on every SM at once: the work distributor, and the clock.
#pragma once

#include <functional>
#include <list>
#include <queue>

#include "instruments/perf/floor_plan.h"
#include "instruments/perf/multiprocessor.h"
#include "support/crew.h"

namespace wg::perf {

// The hardware, which outlives a launch with whatever its L2 holds. Its clock never goes back.
struct Chip {
  // A miniature's GPCs have fewer SMs than a card's, and so must be slower.
  explicit Chip(const TimedGpu& of, double gpc_slowdown = 1);

  Multiprocessor& sm(u32 index);

  const TimedGpu& machine;
  MemorySystem memory;
  FloorPlan plan;
  std::deque<Gpc> gpcs;
  std::vector<std::unique_ptr<Multiprocessor>> sms;  // Null until used.
  Cycle now = 1 << 16;                               // Far enough from zero that slack can be taken off it.
};

struct Placement {
  u64 block = 0;
  u32 sm = 0;
  Cycle start = 0, end = 0;
};

// Of what was replayed. The counters of SMs are summed.
struct ReplayResult {
  // Of the GPU's issue slots, caches or DRAM, whichever it used most.
  double busiest_share(const TimedGpu& machine) const;

  Cycle cycles = 0;
  // Cycles for each instruction while blocks replaced each other, or if none did, once the caches were filled.
  double pace = 0;
  double clock_share = 1;
  SmCounters sms;
  u64 busiest_sm_cycles = 0;
  double gpc_cycles = 0;  // Of the busiest GPC's port.
  Contention contention;
  MemoryCounters memory;
  std::vector<Placement> placements;  // Of the first blocks.
};

class Replay {
 public:
  using Done = std::function<void(const ClusterRecording&)>;

  // The chip must be its own until it has finished. `done` is told of each recording that it no longer needs.
  Replay(Chip& chip, const hooks::LaunchInfo& launch, u32 blocks_per_sm, ExecutedCode& program, Done done = {});

  // From now on it leads this crew. That changes no result.
  void share_with(Crew& crew, u32 members);
  // Runs until the cluster has a place.
  void add(const ClusterRecording& recording);
  // Until then, `add` has nothing to run.
  bool is_full() const { return dealt_ >= first_wave_.size(); }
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
  double clock_share(const ReplayResult& result) const;
  double pace(const ReplayResult& result) const;
  bool may_run_apart() const;
  void run_sms();
  void run_window();
  void open_every_gate();

  Chip& chip_;
  Stage stage_;
  Done done_;
  u32 warps_per_block_, cluster_size_, local_bytes_;
  std::vector<u32> first_wave_;  // The SM of each block.
  u64 l1_bytes_;
  CodeLayout layout_;
  Cycle turnaround_;
  double clock_share_ = 1;

  Server distributor_;
  Crew* crew_ = nullptr;
  u64 dealt_ = 0, departed_ = 0, issued_ = 0;
  std::vector<Multiprocessor*> used_sms_;
  std::vector<Multiprocessor*> turns_;  // Of the current window.
  bool has_backlog_ = false;
  std::vector<Departure> departures_;
  std::priority_queue<Vacancy, std::vector<Vacancy>, std::greater<>> vacancies_;
  std::list<ResidentCluster> resident_;
  Cycle end_ = 0;
  std::array<Mark, 2> waves_;  // When the second and the third began.
  Mark last_refill_;
  std::vector<Mark> progress_;  // Each a little further on than the one before.
  std::vector<Placement> placements_;
};

}  // namespace wg::perf
