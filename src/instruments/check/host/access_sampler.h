// The address and the instruction of some of the host's accesses, from Linux's perf events: each one that faults a page
// in, and each one at a hardware watchpoint. The kernel writes them to a ring, so the program notices nothing.
//
// Where the system allows no perf events, there are no samples.
#pragma once

#include <sys/types.h>

#include <list>
#include <memory>
#include <span>
#include <vector>

#include "support/bits.h"

namespace wg::check {

struct Sample {
  u64 address = 0;
  std::vector<u64> calls;  // The instruction, and those of its callers that could be found.
};

class AccessSampler {
 public:
  // What x86 has for each thread.
  static constexpr size_t kWatchpoints = 4;

  // The threads that called last are followed.
  void follow_this_thread();
  // For the one that called last, in place of the earlier watchpoints.
  void watch(std::span<const u64> addresses);
  // Those since the last time at an address from `start` up to `end`. The others are dropped.
  std::vector<Sample> take(u64 start, u64 end);

 private:
  struct Event {
    pid_t thread;
    u64 watched;                 // 0 for page faults.
    std::shared_ptr<void> ring;  // Null if the system refused.
  };

  std::list<Event> faults_, watchpoints_;  // The latest first.
};

}  // namespace wg::check
