// One SM: four schedulers that issue recorded instructions as their control bits and units allow.
#pragma once

#include <deque>
#include <list>
#include <memory>

#include "instruments/perf/front_end.h"
#include "instruments/perf/load_store_unit.h"

namespace wg::perf {

constexpr Cycle kNever = Cycle{1} << 59;

class Multiprocessor;
struct ReplayedWarp;

struct Gate {
  struct Waiter {
    ReplayedWarp* warp;
    u32 arrivals;
  };

  u32 arrivals = 0;
  u32 soonest = ~0U;  // The fewest arrivals that any waiter needs.
  Cycle latest = 0;
  std::vector<Waiter> waiters;
};

struct ResidentCluster {
  std::unique_ptr<ClusterRecording> recording;
  std::vector<Gate> gates;
  u32 blocks_left = 0;
  std::list<ResidentCluster>::iterator place;
};

// What the SMs of one replay share.
struct Stage {
  struct Departure {
    ResidentCluster* cluster;
    u64 block;
    u32 sm;
    Cycle start, end;
  };

  explicit Stage(ExecutedCode& of) : program(of) {}

  ExecutedCode& program;
  Cycle start = 0;
  std::deque<Gate> global_gates;
  std::vector<Departure> departures;  // Blocks that have ended.
  u64 issued = 0, warp_cycles = 0;
  Cycle last_write = 0;
  Cycle longest_cut_warp = 0;  // Had it gone on at its pace.
  // The first decisions of the first SM's first scheduler, with program counters as instructions.
  std::vector<records::Issue> schedule;
  // The first load from global memory by the first warp.
  struct {
    u32 pc = 0;
    Cycle issued = 0;
    std::vector<LineFate> lines;
  } first_load;
};

struct SmCounters {
  void add(const SmCounters& other) {
    active_cycles += other.active_cycles;
    l1 = {l1.sectors + other.l1.sectors, l1.hits + other.l1.hits, l1.pipeline_cycles + other.l1.pipeline_cycles,
          l1.port_cycles + other.l1.port_cycles, l1.texture_cycles + other.l1.texture_cycles};
    constant_cycles += other.constant_cycles;
  }

  u64 active_cycles = 0;
  L1Counters l1;
  double constant_cycles = 0;
};

class Multiprocessor {
 public:
  Multiprocessor(const TimedGpu& machine, MemorySystem& memory, u32 index);
  Multiprocessor(const Multiprocessor&) = delete;
  Multiprocessor& operator=(const Multiprocessor&) = delete;
  ~Multiprocessor();

  void start_launch(Stage& stage, u64 l1_bytes, u32 local_bytes);
  // The caller keeps to the SM's residency.
  void admit(ResidentCluster& cluster, u32 rank, u32 warps, Cycle start);
  // The cycle of its next issue; kNever if every warp waits at a gate, or there is none.
  Cycle next() const;
  void run_until(Cycle end);
  SmCounters take_counters();

  // Lets go of the waiters that need at most so many arrivals.
  static void open(Gate& gate, u32 arrivals);

 private:
  static constexpr u32 kWarpsPerScheduler = 16, kQueueDepth = 8;

  // Keeps the cycles at which the latest instructions left it.
  struct Queue {
    std::array<Cycle, kQueueDepth> leaving{};
    u32 oldest = 0;
  };

  struct Scheduler {
    Cycle next = kNever;
    Cycle floor = 0;  // Nothing issues earlier.
    u32 chosen = 0, count = 0;
    const ReplayedWarp* latest = nullptr;
    // By warp, oldest first.
    std::array<Cycle, kWarpsPerScheduler> ready{};
    std::array<Unit, kWarpsPerScheduler> needs{};
    std::array<ReplayedWarp*, kWarpsPerScheduler> warps{};
    std::array<Cycle, kUnits> unit_free{};
    std::array<Cycle, 2> bank_free{};
    std::array<Queue, 3> queues{};
    Server special;

    Cycle& free(Unit unit) { return unit_free[static_cast<size_t>(unit)]; }
    void plan();
    void enqueue(Unit queue, Cycle leaves);
  };

  struct Block {
    ResidentCluster* cluster = nullptr;
    u32 warps_left = 0;
    Cycle start = 0, end = 0;
  };

  void issue(Scheduler& scheduler);
  void account_for_contention(Scheduler& scheduler, ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  static void occupy(Scheduler& scheduler, const ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  LoadStoreUnit::Passage execute(Scheduler& scheduler, ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  LoadStoreUnit::Passage execute_recorded(ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  LoadStoreUnit::Passage access_memory(ReplayedWarp& warp, const MicroOp& uop, const Entry& entry,
                                       std::span<const u64> lines, Cycle now);
  void use_gates(ReplayedWarp& warp, const MicroOp& uop, std::span<const u64> uses, Cycle arrival);
  void move_on(Scheduler& scheduler, u32 slot);
  void prepare(Scheduler& scheduler, u32 slot, Cycle earliest, bool is_sequential);
  void retire(Scheduler& scheduler, u32 slot);
  void wake(ReplayedWarp& warp, Cycle opened);

  const TimedGpu& machine_;
  u32 index_;
  Cycle barrier_cycles_, l2_latency_;
  Stage* stage_ = nullptr;
  u64 local_lines_ = 0;  // For each warp.
  std::array<Scheduler, gpus::kSchedulersPerSm> schedulers_;
  FrontEnd front_end_;
  LoadStoreUnit load_store_;
  Server barrier_unit_, constant_unit_, warp_unit_, fp64_unit_;

  std::vector<ReplayedWarp> warps_;
  std::vector<u32> free_warps_;
  std::array<Block, 64> blocks_{};
  u32 next_scheduler_ = 0, resident_blocks_ = 0;
  Cycle active_since_ = 0, active_until_ = 0;
  u64 active_cycles_ = 0;
};

}  // namespace wg::perf
