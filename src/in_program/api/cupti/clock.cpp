#include "in_program/api/cupti/clock.h"

#include <chrono>
#include <cmath>
#include <map>
#include <mutex>
#include <thread>

namespace wg::api::cupti {
namespace {

constexpr Nanoseconds kLaunchLatency = 1'000;
// Over less, the error of two readings would show in the rate of the client's clock.
constexpr Nanoseconds kShortestBaseline = 2'000'000;
constexpr size_t kEndsKept = 4096;

struct Reading {
  Nanoseconds real = 0, error = ~Nanoseconds{0};
  u64 clients = 0;
};

struct Clock {
  Nanoseconds real_end_by(Nanoseconds simulated) const {
    const auto after = ends.upper_bound(simulated);
    return after == ends.begin() ? 0 : std::prev(after)->second;
  }

  std::mutex mutex;
  std::map<Nanoseconds, Nanoseconds> ends;  // From simulated to real. Both rise.
  CUpti_TimestampCallbackFunc clients = nullptr;
  Reading first;
};

Clock& clock() {
  static Clock& instance = *new Clock;
  return instance;
}

template <class Source>
Nanoseconds read() {
  return static_cast<Nanoseconds>(std::chrono::nanoseconds(Source::now().time_since_epoch()).count());
}

void sleep_until(Nanoseconds real) {
  if (const Nanoseconds now = real_now(); now <= real)
    std::this_thread::sleep_for(std::chrono::nanoseconds(real - now + 1));
}

// The thread may be interrupted in any one try.
Reading read_both(CUpti_TimestampCallbackFunc clients) {
  Reading best;
  for (int tries = 0; tries < 4; ++tries) {
    const Nanoseconds before = real_now();
    const u64 reading = clients();
    if (const Nanoseconds error = real_now() - before; error < best.error) best = {before + error / 2, error, reading};
  }
  return best;
}

}  // namespace

Nanoseconds real_now() {
  static const Nanoseconds offset = read<std::chrono::system_clock>() - read<std::chrono::steady_clock>();
  return read<std::chrono::steady_clock>() + offset;
}

Span place(const hooks::Booking& booking, Nanoseconds queued) {
  const std::scoped_lock lock(clock().mutex);
  const Nanoseconds start = std::max(queued + kLaunchLatency, clock().real_end_by(booking.start));
  const Span span{start, start + (booking.end - booking.start)};
  auto& ends = clock().ends;
  if (span.end <= clock().real_end_by(booking.end)) return span;
  auto later = std::next(ends.insert_or_assign(booking.end, span.end).first);
  while (later != ends.end() && later->second <= span.end) later = ends.erase(later);
  if (ends.size() > kEndsKept) ends.erase(ends.begin());
  return span;
}

void catch_up_with(Nanoseconds simulated) {
  std::unique_lock lock(clock().mutex);
  const Nanoseconds end = clock().real_end_by(simulated);
  lock.unlock();
  sleep_until(end);
}

void set_clients_clock(CUpti_TimestampCallbackFunc clock) {
  const Reading first = clock != nullptr ? read_both(clock) : Reading{};
  const std::scoped_lock lock(cupti::clock().mutex);
  if (cupti::clock().clients != clock) cupti::clock().first = first;
  cupti::clock().clients = clock;
}

u64 clients_now() {
  std::unique_lock lock(clock().mutex);
  const CUpti_TimestampCallbackFunc clients = clock().clients;
  lock.unlock();
  return clients != nullptr ? clients() : real_now();
}

ClientsTime::ClientsTime() {
  std::unique_lock lock(clock().mutex);
  const CUpti_TimestampCallbackFunc clients = clock().clients;
  const Reading first = clock().first;
  lock.unlock();
  if (clients == nullptr) return;
  sleep_until(first.real + kShortestBaseline);
  const Reading now = read_both(clients);
  real_ = now.real;
  reading_ = now.clients;
  // A clock that counts nanoseconds gets each length exactly.
  const auto ticks = static_cast<long double>(now.clients - first.clients);
  const auto elapsed = static_cast<long double>(now.real - first.real);
  if (std::abs(ticks - elapsed) > static_cast<long double>(first.error + now.error)) rate_ = ticks / elapsed;
}

u64 ClientsTime::operator()(Nanoseconds real) const {
  return reading_ + static_cast<u64>(std::llround(static_cast<long double>(static_cast<i64>(real - real_)) * rate_));
}

}  // namespace wg::api::cupti
