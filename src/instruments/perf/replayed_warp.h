// A warp's place in its recording, and what it waits for.
#pragma once

#include "instruments/perf/recording.h"

namespace wg::perf {

class Gate;
class Multiprocessor;

struct alignas(64) ReplayedWarp {
  // Holds the warp back until `cycle`, once its current instruction has issued.
  void hold(Cycle cycle, records::Stall reason) {
    if (cycle <= held_until) return;
    held_until = cycle;
    held_for = reason;
  }

  bool is_at_end() const { return left == 1 && run == last_run; }
  u32 next_pc() const { return left == 1 ? run[1].pc : pc + 1; }

  const WarpRecording::Run* run = nullptr;
  const WarpRecording::Run* last_run = nullptr;
  const u64* word = nullptr;
  u32 pc = 0, left = 0;  // What remains of the run, this instruction included.
  Cycle issued = 0, held_until = 0;
  records::Stall held_for = records::Stall::kWait, longest_stall = records::Stall::kWait;
  bool is_at_gate = false;
  bool reads_uniform_constants = false;
  u8 unanswered = 0;                                  // The scoreboards of its posted accesses.
  u8 test_scoreboard = sass::Control::kNoScoreboard;  // Of a test of an mbarrier whose answer it has not needed yet.
  std::array<records::Stall, kScoreboards> scoreboard_stall{};
  std::array<Cycle, kScoreboards> scoreboard{};

  // Every instruction uses what is above, and memory and barriers add the next of the host's lines.
  u32 scheduler = 0, block = 0, number = 0;
  u64 block_number = 0;
  Cycle start = 0, drained = 0, writes_done = 0;
  const WarpRecording* cut_recording = nullptr;  // Null if it has all that the warp did.

  Multiprocessor* sm = nullptr;
  Cycle copies_done = 0;
  Cycle gate_latency = 0;  // From the opening of the gate that it waits at.
  records::Stall gate_stall = records::Stall::kBarrier;
  // The uniform constant that it read last.
  struct {
    u32 line = 0;
    const WarpRecording::Run* run = nullptr;
    Cycle lost = 0;
    u64 lines_read = 0;  // A bit for each, modulo 64.
  } constant;
  Gate* tested = nullptr;
  u32 tested_arrivals = 0;
  // The latest operations on scoreboards that a dependency barrier counts.
  struct Counted {
    Cycle done : 56;
    Cycle scoreboard : 8;
  };
  std::array<Counted, 16> counted{};
  u32 counted_total = 0, copies = 0;
  std::array<Cycle, kRecentCopies> landings{};  // Of its latest cp.async, in a ring.
};

}  // namespace wg::perf
