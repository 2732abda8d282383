// One SM: four schedulers that issue recorded instructions as their control bits and units allow.
#pragma once

#include <deque>
#include <list>
#include <memory>
#include <unordered_map>

#include "instruments/perf/front_end.h"
#include "instruments/perf/gate.h"
#include "instruments/perf/load_store_unit.h"

namespace wg::perf {

constexpr Cycle kNever = Cycle{1} << 59;

struct ResidentCluster {
  const ClusterRecording* recording = nullptr;
  std::vector<Gate> gates;
  u32 blocks_left = 0;
  std::list<ResidentCluster>::iterator place;
};

// How much of a replay rests on mechanisms whose model is rough. Cycles are summed over warps.
struct Contention {
  u64 lock_waits = 0, swap_cycles = 0, look_backs = 0, uniform_constant_cycles = 0;
  u64 remote_shared_cycles = 0;
  // These are summed over SMs: for how long cp.async kept the pipeline as it went through L1, or raced with another.
  u64 narrow_copy_cycles = 0, racing_copy_cycles = 0;
  bool uses_tensor_memory = false;
};

// A block that has ended.
struct Departure {
  ResidentCluster* cluster;
  u64 block;
  u32 sm;
  Cycle start, end, left;
};

// What the SMs of one replay share.
struct Stage {
  explicit Stage(ExecutedCode& of) : program(of) {}

  ExecutedCode& program;
  Cycle start = 0;
  std::deque<Gate> global_gates;
  std::unordered_map<u64, const Gate*> locks;  // By line: the latest that a warp had to wait for.
  std::unordered_map<u32, Cycle> turns;        // By a hash of a word: when it can next be swapped.
  Contention contention;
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
    issued += other.issued;
    warp_cycles += other.warp_cycles;
    tensor_cycles += other.tensor_cycles;
    last_write = std::max(last_write, other.last_write);
    longest_cut_warp = std::max(longest_cut_warp, other.longest_cut_warp);
  }

  u64 active_cycles = 0;
  L1Counters l1;
  double constant_cycles = 0;
  u64 issued = 0, warp_cycles = 0;
  double tensor_cycles = 0;
  Cycle last_write = 0;
  Cycle longest_cut_warp = 0;  // Had it gone on at its pace.
};

class alignas(64) Multiprocessor {
 public:
  Multiprocessor(const TimedGpu& machine, Gpc& gpc, u32 index);
  Multiprocessor(const Multiprocessor&) = delete;
  Multiprocessor& operator=(const Multiprocessor&) = delete;
  ~Multiprocessor();

  void start_launch(Stage& stage, const CodeLayout& layout, u64 l1_bytes, u32 local_bytes);
  // The caller keeps to the SM's residency.
  void admit(ResidentCluster& cluster, u32 rank, u32 warps, Cycle start);
  // The cycle of its next issue; kNever if every warp waits at a gate, or there is none.
  Cycle next() const {
    Cycle soonest = kNever;
#pragma GCC unroll 4
    for (const Scheduler& scheduler : schedulers_) soonest = std::min(soonest, Cycle{scheduler.next});
    return soonest;
  }
  // The other SMs have pushed this one out of the host's cache since its last window. These ask for it again, in three
  // steps, each of which reads what the one before asked for.
  void expect_schedulers() const;
  void expect_warps(Cycle end) const;
  void expect_words(Cycle end) const;
  // While no other SM runs.
  void run_in_turn(Cycle end);
  // The same in three steps, for a program that keeps to itself. Only the second must be taken in turn.
  // If it `stops_at_write`, the second also runs what is left from there on.
  void run_apart(Cycle end, u32 thread, bool stops_at_write);
  void send_requests(Cycle end);
  void take_answers();
  u32 thread() const { return thread_; }  // That ran it last.

  // Adds the blocks that have ended since it was last asked.
  void report_departures(std::vector<Departure>& departures);
  u64 issued() const { return counters_.issued; }
  SmCounters take_counters();

  // Lets a warp go on from its gate.
  void wake(ReplayedWarp& warp, Cycle opened);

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
    u32 chosen = 0, count = 0, warps_at_gates = 0;
    const ReplayedWarp* latest = nullptr;
    // By warp, in order of precedence.
    std::array<Cycle, kWarpsPerScheduler> ready{};
    std::array<Unit, kWarpsPerScheduler> needs{};
    std::array<bool, kWarpsPerScheduler> is_own{};
    std::array<ReplayedWarp*, kWarpsPerScheduler> warps{};
    std::array<Cycle, kUnits> unit_free{};
    std::array<Cycle, 2> bank_free{};
    double products_until = 0;  // Those of warpgroups.
    std::array<Queue, 3> queues{};
    Cycle mio_left = 0;
    Server special, operands;

    Cycle& free(Unit unit) { return unit_free[static_cast<size_t>(unit)]; }
    bool is_multiplying(Cycle now) const { return products_until > static_cast<double>(static_cast<i64>(now)); }
    bool may_run_ahead() const { return warps_at_gates == 0 && is_own[chosen]; }
    void plan();
    void send_to_back(u32 slot);
    void enqueue(Unit queue, Cycle leaves);
  };

  struct Block {
    ResidentCluster* cluster = nullptr;
    u64 number = 0;
    u32 warps_left = 0;
    Cycle start = 0, end = 0, writes_done = 0;
  };

  // An access with requests that L2 has not answered. They run from the previous one's up to `end`.
  struct Posted {
    ReplayedWarp* warp;
    u32 end;
    u8 scoreboard;
    bool writes;
  };

  // A warp whose next instruction needs such an answer.
  struct Stalled {
    ReplayedWarp* warp;
    u32 previous;
  };

  records::Stalls& stalls_at(u32 pc) { return (*stalls_)[pc - program_->first()]; }
  void run_until(Cycle end, bool stops_at_write);
  bool is_about_to_write(const Scheduler& scheduler) const;
  void resume(const Stalled& stalled);

  void for_each_ready_warp(Cycle end, auto visit) const;
  bool is_own_affair(const ReplayedWarp& warp, const MicroOp& uop) const;
  void run_ahead(Scheduler& scheduler, Cycle end);
  template <bool kIsOwnAffair>
  [[gnu::always_inline]] inline void issue(Scheduler& scheduler);
  void account_for_contention(Scheduler& scheduler, ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  static void occupy(Scheduler& scheduler, const ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  bool move_on(Scheduler& scheduler, u32 slot, ReplayedWarp& warp,
               const MicroOp& issued);  // False if the warp has ended.
  void prepare(Scheduler& scheduler, u32 slot, ReplayedWarp& warp, Cycle earliest, u32 previous);
  void retire(Scheduler& scheduler, u32 slot);

  // In replayed_units.cpp.
  LoadStoreUnit::Passage execute(Scheduler& scheduler, ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  LoadStoreUnit::Passage execute_recorded(ReplayedWarp& warp, const MicroOp& uop, Cycle now);
  Cycle multiply(Scheduler& scheduler, const MicroOp& uop, Cycle now);
  void run_tensor_work(const TensorCost& cost, Cycle now);

  // In replayed_accesses.cpp.
  LoadStoreUnit::Passage access_memory(ReplayedWarp& warp, const MicroOp& uop, Entry entry, std::span<const u64> lines,
                                       Cycle now);
  void note_write(ReplayedWarp& warp, Cycle done);
  void read_uniform_constant(ReplayedWarp& warp, u32 line, Cycle now);

  // In replayed_gates.cpp.
  void use_gates(ReplayedWarp& warp, const MicroOp& uop, std::span<const u64> uses, std::span<const u64> lines,
                 Cycle now, Cycle arrival);
  void await_test_if_needed(ReplayedWarp& warp);
  Gate& gate_of(const ReplayedWarp& warp, const GateUse& use);
  void set_gate_latency(ReplayedWarp& warp, const MicroOp& uop, const GateUse& use) const;
  void take_turn(ReplayedWarp& warp, const GateUse& use, std::span<const u64> lines, Cycle now);
  Cycle delay_by_contenders(std::span<const u64> lines) const;

  const TimedGpu& machine_;
  MemorySystem& memory_;
  u32 index_, thread_ = 0;
  Cycle barrier_cycles_;
  Stage* stage_ = nullptr;
  ExecutedCode* program_ = nullptr;                 // The stage's.
  std::vector<records::Stalls>* stalls_ = nullptr;  // The program's, for the thread that runs it.
  u64 local_lines_ = 0;                             // For each warp.
  SmCounters counters_;
  std::vector<const Block*> ended_;
  std::vector<Posted> posted_;
  std::vector<Stalled> stalled_;
  std::array<Scheduler, gpus::kSchedulersPerSm> schedulers_;
  FrontEnd front_end_;
  LoadStoreUnit load_store_;
  Server barrier_unit_, commit_unit_, empty_accesses_, constant_unit_, warp_unit_, fp64_unit_;
  Server tensor_cores_;  // For tcgen05, which uses all four as one.
  Cycle tensor_work_done_ = 0;

  std::span<ReplayedWarp> warps_;
  std::vector<u32> free_warps_;
  std::array<Block, 64> blocks_{};
  u32 next_scheduler_ = 0, resident_blocks_ = 0;
  Cycle active_since_ = 0, active_until_ = 0;
};

}  // namespace wg::perf
