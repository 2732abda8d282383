#include "in_program/api/host_time.h"

#include <ctime>

#include "in_program/api/entry_names.h"
#include "in_program/api/instruments.h"
#include "machine/driver/host.h"

namespace wg::api {
namespace {

using hooks::Nanoseconds;

// The thread's own processor time, which neither the simulator's threads nor other processes add to.
Nanoseconds thread_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return static_cast<Nanoseconds>(now.tv_sec) * 1'000'000'000 + static_cast<Nanoseconds>(now.tv_nsec);
}

// What a thread did before its first call is left out, as that holds our own start-up.
thread_local Nanoseconds left_us_at = 0;

Nanoseconds add_computation() {
  const Nanoseconds computed = left_us_at == 0 ? 0 : thread_time() - left_us_at;
  driver::host_clock::spend(computed);
  instruments().tell(&hooks::DriverWatcher::computed, driver::host_clock::now() - computed, driver::host_clock::now());
  return driver::host_clock::now();
}

}  // namespace

Nanoseconds host_time_now() {
  const Nanoseconds now = add_computation();
  left_us_at = thread_time();
  return now;
}

TimedCall::TimedCall(const void* inside) noexcept : inside_(inside) {
  if (instruments().needs().host_time) start_ = add_computation();
}

TimedCall::~TimedCall() {
  if (!start_) return;
  const std::string_view name = entry_point_name(inside_);
  if (!name.empty()) instruments().tell(&hooks::DriverWatcher::called, name, *start_, driver::host_clock::now());
  left_us_at = thread_time();
}

}  // namespace wg::api
