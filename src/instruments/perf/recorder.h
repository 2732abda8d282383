// Watches one launch. It counts everything, and records the clusters that will be replayed.
//
// The interpreter runs warps in an order that no card would, so a recording must hold nothing that depends on that
// order, and all that the card's order must respect:
//
// - Counts are exact for every cluster, recorded or not.
// - A warp's recording is a prefix of its path. Once it is cut, it stays off.
// - Each recorded operation has one Entry, followed by its lines and then its gate uses.
// - A wait names the arrivals that the interpreter had seen when it let the warp go. Those came earlier in the
//   interpreter, so they cannot depend on the wait, and the replay cannot deadlock on them.
// - The rounds of a spin are the interpreter's own doing, so they are taken out. The replay waits at a gate instead,
//   also where the interpreter happened not to spin.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <unordered_map>

#include "instruments/perf/access_pattern.h"
#include "instruments/perf/warp_recorder.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::perf {

// Exact totals, by where the instruction went and what it did there.
struct Traffic {
  struct Totals {
    u64 requests = 0, units = 0, ideal_units = 0;  // Sectors, or wavefronts in shared memory.
  };

  Totals& of(Route route, hooks::AccessKind kind) {
    return totals[static_cast<size_t>(route)][static_cast<size_t>(kind)];
  }
  const Totals& of(Route route, hooks::AccessKind kind) const {
    return totals[static_cast<size_t>(route)][static_cast<size_t>(kind)];
  }

  std::array<std::array<Totals, 3>, 5> totals{};
  u64 bulk_bytes_read = 0, bulk_bytes_written = 0;  // Of global memory.
};

// What the clusters of a launch share.
struct LaunchRecorder {
  const TimedGpu& machine;
  const hooks::LaunchInfo& launch;
  ExecutedCode& program;
  u64 warp_budget;  // A warp's recording is cut at so many instructions and words.

  std::function<void()> before_learning = [] {};  // Before `program` gets another operation.
  MicroOpDecoder decoder{machine};
  u64 instructions = 0;                      // With the rounds of spins.
  size_t fewest_runs = 0, fewest_words = 0;  // Of a warp of the latest recording. The next will need about as many.
  Traffic traffic;
  std::unordered_map<u64, GateCount> global_gates;  // By address.
  std::deque<AccessPattern> patterns;               // By ExecutedCode::Line::pattern.
};

class ClusterRecorder final : public hooks::ClusterWatcher {
 public:
  // Gets the recording, and the cluster's instructions less the rounds of spins.
  using Finished = std::function<void(std::unique_ptr<ClusterRecording>, u64 instructions)>;

  // With no `recording` to fill, it only counts.
  ClusterRecorder(LaunchRecorder& shared, u64 cluster, std::unique_ptr<ClusterRecording> recording, Finished finished);

  void before(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void mbarrier_used(const hooks::Dispatch& dispatch, unsigned index, u32 address, hooks::MbarrierEvent event) override;
  void tensor_work(const hooks::Dispatch& dispatch, unsigned index, const hooks::TensorWork& work) override;
  void barrier_released(u32 rank, u32 barrier, u32 warps) override;
  void cluster_barrier_released() override;
  void finish(bool is_complete) override;

  // Those that it has seen, with the rounds of spins.
  u64 instructions() const { return instructions_; }
  bool has_finished() const { return has_finished_; }

 private:
  using Warp = WarpRecorder;

  Warp& warp_at(const hooks::Dispatch& dispatch, unsigned index) {
    return warps_[dispatch.rank() * warps_per_block_ + index];
  }
  void learn(const hooks::Dispatch& dispatch);
  void end_straight_run();
  void record(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes);
  void follow_polling(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes, bool has_address);
  bool drop_if_spinning(const hooks::Dispatch& dispatch, unsigned index, u32 lanes, u64 address);

  // In recorded_accesses.cpp.
  AccessPattern& pattern_for(u32 pc);
  bool record_regular_accesses(const hooks::Dispatch& dispatch, const MicroOp& uop, std::span<const u32, 32> lanes);
  void access_memory(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes);
  void copy_to_shared(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes);
  void access_shared(const hooks::Dispatch& dispatch, const MicroOp& uop, u32 lanes, Warp& warp);
  void access_lines(const hooks::Dispatch& dispatch, const MicroOp& uop, Route route, u32 lanes, Warp& warp);

  void put_wavefronts(records::InstructionCounts& counts, hooks::AccessKind kind, BankUse banks, Route route,
                      Warp& warp);
  void put_lines(records::InstructionCounts& counts, hooks::AccessKind kind, const AccessPattern& pattern, Warp& warp);

  // In recorded_gates.cpp.
  GateCount& gate_for(u64 key);
  void arrive_and_wait(Warp& warp, u64 key, bool arrives, bool waits);
  void synchronise(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes);
  void release(u64 key);

  // In recorded_signals.cpp.
  void signal_through_memory(const MicroOp& uop, bool is_global, u32 lanes, Warp& warp);
  bool release_lock(u64 address, bool is_global, Warp& warp);
  void try_swaps(const MicroOp& uop, bool is_global, u32 lanes, Warp& warp);
  void poll_words(u32 lanes, Warp& warp);
  void use_flag(const MicroOp& uop, u64 address, u32 lanes, Warp& warp);
  GateCount& global_gate_for(u64 address);

  LaunchRecorder& shared_;
  ExecutedCode& program_;
  std::unique_ptr<ClusterRecording> recording_;
  Finished finished_;
  u64 cluster_, instructions_ = 0;
  bool has_finished_ = false;
  u32 warps_per_block_;
  std::vector<Warp> warps_;  // By block, then warp.
  // The latest instructions, if they have no entries. Their warps have not been told of them yet.
  struct {
    u32 pc = 0, length = 0, first_warp = 0, warps = 0;
  } straight_;
  std::vector<std::pair<u64, GateCount>> gates_;
  LaneAddresses addresses_{};  // Of the warp that is being recorded.
  std::vector<u64> swapped_;   // The words that earlier warps of this dispatch have tried to swap.
};

}  // namespace wg::perf
