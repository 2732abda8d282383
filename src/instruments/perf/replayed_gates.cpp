// How an SM takes its warps through gates.
#include "instruments/perf/multiprocessor.h"

namespace wg::perf {
namespace {

using records::Stall;

constexpr Cycle kClusterLatency = 200;

}  // namespace

Gate& Multiprocessor::gate_of(const ReplayedWarp& warp, const GateUse& use) {
  if (use.is_global == 0) return blocks_[warp.block].cluster->gates[use.gate];
  if (use.gate >= stage_->global_gates.size()) stage_->global_gates.resize(use.gate + 1);
  return stage_->global_gates[use.gate];
}

// The poll that finds a flag set reaches L2, on average, half a round after the write, and has half a round to go.
// Among many contenders for a lock, one is there at once.
void Multiprocessor::set_gate_latency(ReplayedWarp& warp, const MicroOp& uop, const GateUse& use) const {
  warp.gate_stall = uop.may_poll ? Stall::kLongScoreboard : Stall::kBarrier;
  if (use.is_global != 0) {
    warp.gate_latency = use.kind == GateUse::kAcquires ? memory_.hit_latency() / 2 : memory_.hit_latency();
  } else {
    warp.gate_latency = uop.action == Action::kClusterWait ? kClusterLatency : barrier_cycles_;
  }
}

// A swap succeeds only if nobody else's has since its word was read, so each word takes one for each round trip.
// Those that wait meanwhile try in vain, once in each.
void Multiprocessor::take_turn(ReplayedWarp& warp, const GateUse& use, std::span<const u64> lines, Cycle now) {
  const bool is_global = use.is_global != 0;
  const Cycle round = is_global ? memory_.round_trip() : whole_cycles(2 * machine_.figures.shared_latency_cycles);
  Cycle& free =
      stage_->turns[is_global ? use.arrivals : low_word(scramble(join(use.arrivals, low_word(warp.block_number))))];
  const Cycle start = std::max(free, now);
  free = start + round;
  if (start == now) return;
  stage_->contention.swap_cycles += start - now;
  warp.hold(free, is_global ? Stall::kLongScoreboard : Stall::kShortScoreboard);
  if (!is_global || lines.empty()) return;
  const auto request = std::bit_cast<LineRequest>(lines[use.gate % lines.size()]);
  const Cycle retries = (start - now) / round;
  // As for any atomic that returns, each sector after the first takes a second tick for its answer.
  const double ticks = 2 - 1.0 / count_sectors(request.sectors);
  memory_.add_retries(line_number(request.line), static_cast<double>(retries) * ticks * machine_.figures.atomic_cycles);
}

// Each contender for a lock has an atomic on its way at all times. Those that are not in transit queue at the slice.
Cycle Multiprocessor::delay_by_contenders(std::span<const u64> lines) const {
  double queue = 0;
  for (const u64 word : lines) {
    const auto lock = stage_->locks.find(std::bit_cast<LineRequest>(word).line);
    if (lock == stage_->locks.end()) continue;
    queue = std::max(queue, static_cast<double>(lock->second->contenders()) * machine_.figures.atomic_cycles);
  }
  return std::max(whole_cycles(queue), memory_.round_trip()) - memory_.round_trip();
}

// Pipelines test the next stage's mbarrier before they issue this stage's work. A warp can be at only one gate, so it
// also takes the answer before anything else that may wait.
void Multiprocessor::await_test_if_needed(ReplayedWarp& warp) {
  if (warp.is_at_end()) return;
  const MicroOp& next = stage_->program.uop(warp.next_pc());
  const bool may_wait = next.may_poll || next.action == Action::kBarrier || next.action == Action::kClusterWait;
  if (!may_wait && !bit(next.control.wait_mask, warp.test_scoreboard)) return;
  warp.test_scoreboard = sass::Control::kNoScoreboard;
  warp.tested->wait(warp, warp.tested_arrivals);
}

// `arrival` is when others can see what the instruction did.
void Multiprocessor::use_gates(ReplayedWarp& warp, const MicroOp& uop, std::span<const u64> uses,
                               std::span<const u64> lines, Cycle now, Cycle arrival) {
  // A warp whose recording was cut here does not wait, so waking never retires one.
  const bool is_cut = warp.is_at_end();
  for (const u64 word : uses) {
    const auto use = std::bit_cast<GateUse>(word);
    switch (use.kind) {
      case GateUse::kArrives: gate_of(warp, use).arrive(arrival); break;
      case GateUse::kReleases: gate_of(warp, use).release(arrival); break;
      case GateUse::kSwaps: take_turn(warp, use, lines, now); break;
      case GateUse::kLooksBack: ++stage_->contention.look_backs; [[fallthrough]];
      case GateUse::kWaits:
        if (use.arrivals == 0 || warp.is_at_gate || is_cut) break;
        set_gate_latency(warp, uop, use);
        if (uop.answers_late && uses.size() == 1) {
          warp.test_scoreboard = uop.control.write_scoreboard;
          warp.tested = &gate_of(warp, use);
          warp.tested_arrivals = use.arrivals;
        } else {
          gate_of(warp, use).wait(warp, use.arrivals);
        }
        break;
      case GateUse::kAcquires:
        if (warp.is_at_gate || is_cut) break;
        set_gate_latency(warp, uop, use);
        gate_of(warp, use).acquire(warp);
        stage_->contention.lock_waits += warp.is_at_gate ? 1 : 0;
        if (warp.is_at_gate && use.is_global != 0 && !lines.empty())
          stage_->locks[std::bit_cast<LineRequest>(lines.front()).line] = &gate_of(warp, use);
        break;
    }
  }
}

}  // namespace wg::perf
