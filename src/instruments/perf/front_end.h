// An SM's caches for instructions and constants. Behind both is a larger one, which the launch fills with code.
#pragma once

#include <array>
#include <bitset>

#include "instruments/perf/timed_gpu.h"

namespace wg::perf {

class FrontEnd {
 public:
  static constexpr u32 kInstructionsPerLine = 8;

  explicit FrontEnd(const TimedGpu& machine)
      : fetch_cycles_(machine.figures.fetch_cycles), l2_latency_(whole_cycles(machine.figures.l2_latency_cycles)) {}

  void start_launch() {
    code_.fill({});
    constants_.fill({});
    fetched_constants_.reset();
  }

  // When the instruction at `pc` is there for a warp that wants it at `now`. A prefetcher runs ahead of straight code.
  Cycle fetch(u32 pc, u32 code_size, bool is_sequential, Cycle now) {
    const u32 line = pc / kInstructionsPerLine;
    Slot& slot = code_[line % code_.size()];
    if (slot.tag != line) {
      slot.tag = line;
      const double cycles = fetch_cycles_ * (code_size > kLargerCacheInstructions ? kSlowdownFromL2 : 1);
      const Cycle lead = is_sequential ? whole_cycles(kLinesAhead * cycles) : 0;
      fetches_.book(now - std::min(now, lead), cycles);
      slot.ready = fetches_.free();
    }
    return slot.ready;
  }

  // A miss takes its turn at the larger cache. The first of each line goes on to L2.
  Cycle constant(u32 line, Cycle now) {
    Slot* const set = &constants_[line % (constants_.size() / kConstantWays) * kConstantWays];
    if (set[0].tag == line) return set[0].ready;
    Slot* found = std::find_if(set, set + kConstantWays - 1, [&](const Slot& slot) { return slot.tag == line; });
    if (found->tag != line) {
      // A QMD has the parameter bank prefetched as a whole.
      const size_t index = line <= gpus::kConstantBankBytes / 64 ? 0 : line % fetched_constants_.size();
      *found = {line, misses_.book(now, kConstantMissCycles) + kConstantMissLatency +
                          (fetched_constants_[index] ? 0 : l2_latency_)};
      fetched_constants_.set(index);
    }
    std::rotate(set, found, found + 1);
    return set[0].ready;
  }

 private:
  // The sizes are those that Jia et al. found (arXiv 1903.07486), and that the probes show on Hopper.
  static constexpr u32 kLargerCacheInstructions = 128 * kKiB / 16, kConstantWays = 4;
  static constexpr double kLinesAhead = 4, kSlowdownFromL2 = 3, kConstantMissCycles = 9;
  static constexpr Cycle kConstantMissLatency = 110;

  struct Slot {
    u32 tag = ~0U;
    Cycle ready = 0;
  };

  double fetch_cycles_;
  Cycle l2_latency_;
  std::array<Slot, 32 * kKiB / kLineBytes> code_;
  std::array<Slot, 2 * kKiB / 64> constants_;
  std::bitset<8 * gpus::kConstantBankBytes / 64> fetched_constants_;
  Server fetches_, misses_;
};

}  // namespace wg::perf
