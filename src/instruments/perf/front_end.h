// An SM's caches for instructions and constants. Behind both is the GPC's.
//
// The sizes are those that Jia et al. found (arXiv 1903.07486), and that starts.cu and uniform.cu in
// benchmarks/accuracy/probes show on Hopper.
#pragma once

#include <array>
#include <deque>

#include "instruments/perf/gpc.h"

namespace wg::perf {

// What of a launch lies in memory, in lines.
struct CodeLayout {
  u32 entry = 0;        // The program counter at which it starts.
  u32 code = 0;         // Where program counter 0 is.
  u32 constants = 0;    // Where the constant banks are.
  u32 sms_per_gpc = 1;  // That fetch them.
};

class FrontEnd {
 public:
  static constexpr u32 kInstructionsPerLine = 8, kNoInstruction = ~0U;
  // A launch has the start of its code, and its parameters, fetched into each GPC's cache before it runs.
  static constexpr u32 kPrefetchedLines = 64 * kKiB / kLineBytes;

  FrontEnd(const TimedGpu& machine, Gpc& gpc) : gpc_(gpc), least_fetch_cycles_(machine.figures.fetch_cycles) {}

  void start_launch(const CodeLayout& layout);

  // When the instruction at `pc` is there for a warp that comes from `previous`, and wants it at `now`.
  Cycle fetch(u32 pc, u32 previous, Cycle now) {
    const u32 line = pc / kInstructionsPerLine;
    Slot& slot = code_[line % code_.size()];
    if (slot.tag != line) slot = {line, miss_code(line, line - previous / kInstructionsPerLine, now)};
    return slot.ready;
  }

  // Whether the instruction is there to stay, in a program of so many.
  bool keeps(u32 pc, u32 instructions) const {
    const u32 line = pc / kInstructionsPerLine;
    return code_[line % code_.size()].tag == line && instructions < (code_.size() - 1) * kInstructionsPerLine;
  }

  // `line` is a constant_line().
  Cycle constant(u32 line, Cycle now) {
    Slot* const set = &constants_[line % (constants_.size() / kConstantWays) * kConstantWays];
    return set[0].tag == line ? set[0].ready : find_constant(set, line, now);
  }

  // When a warp gets a line, and until when it may go on reading it.
  struct Lease {
    Cycle ready, lost;
  };
  // What decides whether a warp has drifted from the others of its scheduler.
  struct Reader {
    u32 lines_read, warps, straight_instructions;
  };
  // A constant whose address is in a uniform register comes through a cache of the scheduler's own.
  Lease uniform_constant(u32 scheduler, u32 line, const Reader& reader, Cycle now);

 private:
  static constexpr u32 kConstantWays = 4;

  struct Slot {
    u32 tag = ~0U;
    Cycle ready = 0;
  };

  // After so many reads with no loss of a line, the uniform cache cannot be swamped.
  static constexpr u32 kSettled = 512;

  struct UniformCache {
    std::array<u32, 4> lines{};  // The newest first.
    std::deque<Cycle> answers;   // When each that is still to come will.

    u32 found_in_a_row = kSettled;  // Reads since it last lost a line.
  };

  Cycle miss_code(u32 line, u32 lines_on, Cycle now);
  Cycle find_constant(Slot* set, u32 line, Cycle now);
  Cycle constant_in_gpc(u32 line, Cycle now);

  Gpc& gpc_;
  double least_fetch_cycles_, fetch_cycles_ = 0;
  CodeLayout layout_;
  std::array<Slot, 32 * kKiB / kLineBytes> code_;
  std::array<Slot, 2 * kKiB / 64> constants_;
  std::array<UniformCache, gpus::kSchedulersPerSm> uniform_;
  Server fetches_, misses_;
};

}  // namespace wg::perf
