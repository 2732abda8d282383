// A resource that serves one request at a time, in the order of booking.
#pragma once

#include <algorithm>
#include <utility>

#include "support/bits.h"

namespace wg::perf {

using Cycle = u64;

class Server {
 public:
  // Returns the cycle at which the request's turn starts.
  Cycle book(Cycle arrival, double cycles) {
    const u64 start = std::max(free_, arrival << kFractionBits);
    const auto length = static_cast<u64>(static_cast<i64>(cycles * kTicksPerCycle));  // Signed is one instruction.
    free_ = start + length;
    busy_ += length;
    return start >> kFractionBits;
  }
  void hold_until(Cycle cycle) { free_ = std::max(free_, cycle << kFractionBits); }
  Cycle free() const { return free_ >> kFractionBits; }
  // The cycles of service since it was last asked.
  double take_busy() { return static_cast<double>(std::exchange(busy_, 0)) / kTicksPerCycle; }

 private:
  // Time is in fixed point. A double would round otherwise as the clock grew, and so would a launch's prediction.
  static constexpr unsigned kFractionBits = 16;
  static constexpr double kTicksPerCycle = 1 << kFractionBits;

  u64 free_ = 0, busy_ = 0;
};

}  // namespace wg::perf
