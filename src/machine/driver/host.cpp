#include "machine/driver/host.h"

#include <atomic>

namespace wg::driver {

std::mutex& driver_mutex() {
  static std::mutex mutex;
  return mutex;
}

namespace host_clock {
namespace {

std::atomic<hooks::Nanoseconds> latest_reading = 0;

// A new thread starts from the time of whichever thread last moved its own.
hooks::Nanoseconds& own_time() {
  thread_local hooks::Nanoseconds time = latest_reading;
  return time;
}

}  // namespace

hooks::Nanoseconds now() { return own_time(); }

void set(hooks::Nanoseconds time) { own_time() = time; }

void spend(hooks::Nanoseconds cost) { catch_up_with(now() + cost); }

void catch_up_with(hooks::Nanoseconds time) {
  own_time() = std::max(own_time(), time);
  latest_reading.store(own_time(), std::memory_order_relaxed);
}

}  // namespace host_clock
void spend_on(const hooks::Instruments& instruments, hooks::HostCost cost, std::string_view subject,
              hooks::Nanoseconds time) {
  host_clock::spend(time);
  instruments.tell(&hooks::DriverWatcher::spent, cost, subject, host_clock::now() - time, host_clock::now());
}

}  // namespace wg::driver
