// The driver's view of the host's threads: one lock, and a simulated clock for each.
#pragma once

#include <mutex>

#include "machine/hooks/instrument.h"
#include "machine/hooks/timing.h"

namespace wg::driver {

// Held by every call into the driver, except while it blocks.
std::mutex& driver_mutex();

// Lets go of the driver's lock for a while. Anything may have changed afterwards.
class Unlocked {
 public:
  Unlocked() { driver_mutex().unlock(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() { driver_mutex().lock(); }
};

// As Unlocked, for a thread that waits for a GPU.
class Waiting {
 public:
  Waiting() {
    ++count_;
    driver_mutex().unlock();
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() {
    driver_mutex().lock();
    --count_;
  }

  // How many threads do. It needs the lock.
  static u32 count() { return count_; }

 private:
  static inline u32 count_ = 0;
};

// The calling thread's simulated time. It moves by the modelled cost of calls, and by waiting for the device.
namespace host_clock {

// Orders of magnitude on an H100's host.
constexpr hooks::Nanoseconds kSubmission = 1'500, kKernelLoad = 100'000, kJit = 22'000'000;
constexpr u64 kStagedBytesPerNanosecond = 9;

hooks::Nanoseconds now();
void spend(hooks::Nanoseconds cost);
void catch_up_with(hooks::Nanoseconds time);
// For the driver's own threads, which act at the time of the stream that they serve.
void set(hooks::Nanoseconds time);

}  // namespace host_clock
// The driver has taken this much of the thread's time.
void spend_on(const hooks::Instruments& instruments, hooks::HostCost cost, std::string_view subject,
              hooks::Nanoseconds time);

}  // namespace wg::driver
