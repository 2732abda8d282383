// Watches one launch. It counts everything, and records the clusters that will be replayed.
#pragma once

#include <functional>
#include <memory>
#include <unordered_map>

#include "instruments/perf/recording.h"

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
};

class Recorder {
 public:
  struct Finished {
    std::unique_ptr<ClusterRecording> recording;  // Null if it was only counted.
    u64 instructions = 0;                         // Less the rounds of spins.
  };

  // `wanted` is asked once for each cluster, by number. A warp's recording is cut at `warp_budget` instructions and
  // words.
  Recorder(const Machine& machine, const hooks::LaunchInfo& launch, Program& program, u64 warp_budget,
           std::function<bool(u64)> wanted);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  ~Recorder();

  // As in hooks::Observer.
  void before(const hooks::Dispatch& dispatch);
  void barrier_released(Dim3 block, u32 barrier);
  void cluster_barrier_released(Dim3 block);
  void mbarrier_used(Dim3 block, unsigned warp, u32 address, hooks::MbarrierEvent event);
  void reached(Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address, u32 bytes);
  Finished finish_cluster(Dim3 first_block);

  // Takes back storage, once it has been replayed.
  void recycle(std::unique_ptr<ClusterRecording> recording) { spare_.push_back(std::move(recording)); }
  const Traffic& traffic() const { return traffic_; }

 private:
  struct Warp;
  struct Cluster;
  struct Pattern;
  struct Gate {
    u32 index = 0;
    u32 arrivals = 0, released = 0;
    bool spun_on = false;
  };

  void select(Dim3 block);
  Warp& warp_at(unsigned index);
  Gate& gate_for(u64 key);
  void release(u64 key);
  void arrive_and_wait(Warp& warp, u64 key, bool arrives, bool waits);
  void learn(const hooks::Dispatch& dispatch);
  void record(const hooks::Dispatch& dispatch, const Operation& operation, unsigned index, u32 lanes);
  void access_memory(const hooks::Dispatch& dispatch, const Operation& operation, unsigned index, u32 lanes);
  void access_shared(const hooks::Dispatch& dispatch, const Operation& operation, size_t access, u32 lanes, Warp& warp);
  void access_lines(const hooks::Dispatch& dispatch, const Operation& operation, Route route, u32 lanes, Warp& warp);
  void signal_through_memory(const Operation& operation, u32 lanes, Warp& warp);
  bool drop_if_spinning(const hooks::Dispatch& dispatch, unsigned index, u32 lanes, u64 address);
  Pattern& pattern_for(u32 pc, size_t access);

  const Machine& machine_;
  hooks::LaunchInfo launch_;
  Program& program_;
  OperationDecoder decoder_;
  u64 warp_budget_;
  std::function<bool(u64)> wanted_;
  u32 warps_per_block_;
  Traffic traffic_;

  std::unordered_map<u64, std::unique_ptr<Cluster>> clusters_;
  std::vector<std::unique_ptr<Cluster>> spare_clusters_;
  std::vector<std::unique_ptr<ClusterRecording>> spare_;
  std::unordered_map<u64, Gate> global_gates_;  // By address.
  std::unordered_map<u64, std::unique_ptr<Pattern>> patterns_;

  // Of the latest call.
  Dim3 block_;
  Cluster* cluster_ = nullptr;
  u64 cluster_number_ = 0;
  u32 rank_ = 0;
  bool is_bulk_ = false;
  Pattern* pattern_ = nullptr;
  u64 pattern_key_ = ~u64{0};
  LaneAddresses addresses_{};
};

}  // namespace wg::perf
