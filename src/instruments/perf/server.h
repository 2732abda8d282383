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
    const double start = std::max(free_, real(arrival));
    free_ = start + cycles;
    busy_ += cycles;
    return whole(start);
  }
  void hold_until(Cycle cycle) { free_ = std::max(free_, real(cycle)); }
  Cycle free() const { return whole(free_); }
  // The cycles of service since it was last asked.
  double take_busy() { return std::exchange(busy_, 0); }

 private:
  // Signed conversions are single instructions.
  static double real(Cycle cycle) { return static_cast<double>(static_cast<i64>(cycle)); }
  static Cycle whole(double cycle) { return static_cast<Cycle>(static_cast<i64>(cycle)); }

  double free_ = 0, busy_ = 0;
};

}  // namespace wg::perf
