// The SMs, copy engines and PCIe link of one GPU, as capacities that work takes shares of over time.
//
// Work is booked in the order in which it ran, and never disturbs what was booked before it: it gets what is left.
#pragma once

#include <map>
#include <span>

#include "instruments/perf/timed_gpu.h"
#include "machine/hooks/timing.h"

namespace wg::perf {

using hooks::Booking;
using hooks::Nanoseconds;

class Engines {
 public:
  explicit Engines(const TimedGpu& machine) : machine_(machine) {}

  // `share` is how much of the GPU the kernel needs to run at full speed.
  Booking run_kernel(Nanoseconds ready, Nanoseconds alone, double share);
  Booking copy(Nanoseconds ready, hooks::Link link, u64 bytes);

 private:
  // The share in use from each time on.
  using Usage = std::map<Nanoseconds, double>;
  struct Claim {
    Usage* usage;
    double share;
  };

  static Booking book(Nanoseconds ready, Nanoseconds alone, std::span<const Claim> claims);

  const TimedGpu& machine_;
  Usage sms_, link_;
  std::array<Usage, 2> copy_engines_;
};

}  // namespace wg::perf
