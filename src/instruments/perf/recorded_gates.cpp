// How the recorder turns barriers, mbarriers and flags in memory into gates.
#include "instruments/perf/recorder.h"

namespace wg::perf {
namespace {

using hooks::AccessKind;

// Keys of a cluster's gates. An mbarrier's is its address.
constexpr u64 kClusterBarrierKey = u64{1} << 40;
constexpr u64 barrier_key(u32 rank, u32 barrier) { return (u64{1} << 32) + (rank << 8) + barrier; }

}  // namespace

GateCount& ClusterRecorder::global_gate_for(u64 address) {
  return shared_.global_gates.try_emplace(address, GateCount{low_word(shared_.global_gates.size())}).first->second;
}

// A word that one lane updates may be a flag or a counter. Once any warp has spun on it, each poll of it waits for the
// writes that the interpreter made before that poll.
void ClusterRecorder::signal_through_memory(const MicroOp& uop, u32 lanes, Warp& warp) {
  const u64 address = addresses_[lowest_bit(lanes)];
  for (const unsigned lane : SetBits(lanes)) {
    if (addresses_[lane] != address) return;
  }
  constexpr size_t kMostWords = 1 << 16;
  const bool writes = uop.access.kind != AccessKind::kLoad;
  if (writes && shared_.global_gates.size() < kMostWords) global_gate_for(address);
  const auto found = shared_.global_gates.find(address);
  if (found == shared_.global_gates.end()) return;
  GateCount& gate = found->second;
  // An atomic is a poll only when it is repeated. It then stays out of the count, which cannot be taken back.
  const bool polls = uop.may_poll && (!writes || warp.poll.state != 0);
  if (polls) {
    // If another warp went on since this one last looked, so could this one: later writes are for a later round.
    const bool is_late = warp.watch.gate == &gate && gate.released > warp.watch.arrivals;
    if (warp.watch.gate != &gate) warp.stop_watching();
    warp.watch = {&gate, lanes, is_late ? gate.released : gate.arrivals};
    if (gate.spun_on) warp.use_gate({.gate = gate.index, .is_global = 1, .waits = 1, .arrivals = warp.watch.arrivals});
  } else if (writes) {
    if (warp.watch.gate != nullptr) warp.stop_watching();
    ++gate.arrivals;
    warp.use_gate({.gate = gate.index, .is_global = 1});
  }
}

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
  warp.use_gate({.gate = gate.index, .waits = 1});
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
  warp.use_gate({.gate = gate.index, .waits = 1, .arrivals = gate.released});
}

void ClusterRecorder::release(u64 key) {
  if (recording_ == nullptr) return;
  GateCount& gate = gate_for(key);
  gate.released = gate.arrivals;
  for (Warp& warp : warps_) {
    if (warp.open_key != key) continue;
    warp.open_key = 0;
    warp.recording->words[warp.open_wait] =
        std::bit_cast<u64>(GateUse{.gate = gate.index, .waits = 1, .arrivals = gate.arrivals});
  }
}

void ClusterRecorder::barrier_released(u32 rank, u32 barrier, u32 /*warps*/) { release(barrier_key(rank, barrier)); }

void ClusterRecorder::cluster_barrier_released() { release(kClusterBarrierKey); }

void ClusterRecorder::mbarrier_used(const hooks::Dispatch& dispatch, unsigned index, u32 address,
                                    hooks::MbarrierEvent event) {
  Warp& warp = warp_at(dispatch, index);
  if (recording_ == nullptr) return;
  GateCount& gate = gate_for(address);
  if (event == hooks::MbarrierEvent::kPassed || event == hooks::MbarrierEvent::kFailed)
    return warp.use_gate({.gate = gate.index, .waits = 1, .arrivals = gate.released});
  arrive_and_wait(warp, address, true, false);
  if (event == hooks::MbarrierEvent::kCompleted) gate.released = gate.arrivals;
}

}  // namespace wg::perf
