// How the recorder turns barriers and mbarriers into gates.
#include "instruments/perf/recorder.h"

namespace wg::perf {
namespace {

// Keys of a cluster's gates. That of an mbarrier or a lock is its address.
constexpr u64 kClusterBarrierKey = u64{1} << 40;
constexpr u64 barrier_key(u32 rank, u32 barrier) { return (u64{1} << 32) + (rank << 8) + barrier; }

}  // namespace

GateCount& ClusterRecorder::gate_for(u64 key) {
  for (auto& [known, gate] : gates_) {
    if (known == key) return gate;
  }
  return gates_.emplace_back(key, GateCount{static_cast<u32>(gates_.size())}).second;
}

// If the lanes of a warp come in parts, only the last part waits: the others' turn in the recording is over by then.
void ClusterRecorder::arrive_and_wait(Warp& warp, u64 key, bool arrives, bool waits) {
  if (!warp.is_on) return;
  GateCount& gate = gate_for(key);
  if (arrives) {
    ++gate.arrivals;
    warp.use_gate({.gate = gate.index});
  }
  if (!waits) return;
  warp.open_key = key;
  warp.open_wait = warp.recording->words.size();
  warp.use_gate({.gate = gate.index, .kind = GateUse::kWaits});
}

void ClusterRecorder::synchronise(const hooks::Dispatch& dispatch, const MicroOp& uop, unsigned index, u32 lanes) {
  Warp& warp = warp_at(dispatch, index);
  if (uop.action == Action::kBarrier) {
    const u32 barrier = dispatch.source(0, index * gpus::kWarpSize + lowest_bit(lanes)) & 15;
    return arrive_and_wait(warp, barrier_key(dispatch.rank(), barrier), true, uop.waits);
  }
  if (uop.action == Action::kClusterArrive) {
    arrive_and_wait(warp, kClusterBarrierKey, true, false);
    warp.cluster_arrival = gate_for(kClusterBarrierKey).arrivals;
    return;
  }
  // The cluster's barrier may have opened between the warp's arrival and its wait.
  const GateCount gate = gate_for(kClusterBarrierKey);
  if (gate.released < warp.cluster_arrival) return arrive_and_wait(warp, kClusterBarrierKey, false, true);
  warp.use_gate({.gate = gate.index, .kind = GateUse::kWaits, .arrivals = gate.released});
}

void ClusterRecorder::release(u64 key) {
  if (recording_ == nullptr) return;
  GateCount& gate = gate_for(key);
  gate.released = gate.arrivals;
  for (Warp& warp : warps_) {
    if (warp.open_key != key) continue;
    warp.open_key = 0;
    warp.recording->words[warp.open_wait] =
        std::bit_cast<u64>(GateUse{.gate = gate.index, .kind = GateUse::kWaits, .arrivals = gate.arrivals});
  }
}

void ClusterRecorder::barrier_released(u32 rank, u32 barrier, u32 /*warps*/) { release(barrier_key(rank, barrier)); }

void ClusterRecorder::cluster_barrier_released() { release(kClusterBarrierKey); }

void ClusterRecorder::mbarrier_used(const hooks::Dispatch& dispatch, unsigned index, u32 address,
                                    hooks::MbarrierEvent event) {
  Warp& warp = warp_at(dispatch, index);
  if (recording_ == nullptr) return;
  if (event == hooks::MbarrierEvent::kFailed && program_.uop(dispatch.pc()).answers_late) {
    warp.poll.has_failed = true;
    return;
  }
  GateCount& gate = gate_for(address);
  if (event == hooks::MbarrierEvent::kPassed || event == hooks::MbarrierEvent::kFailed)
    return warp.use_gate({.gate = gate.index, .kind = GateUse::kWaits, .arrivals = gate.released});
  arrive_and_wait(warp, address, true, false);
  if (event == hooks::MbarrierEvent::kCompleted) gate.released = gate.arrivals;
}

}  // namespace wg::perf
