#include "instruments/perf/engines.h"

#include <cmath>

namespace wg::perf {
namespace {

using Usage = std::map<Nanoseconds, double>;

constexpr double kSlowest = 0.01;  // Work that could not go even so fast waits.
constexpr size_t kStepsKept = 1 << 14;

double used_at(const Usage& usage, Nanoseconds time) {
  const auto after = usage.upper_bound(time);
  return after == usage.begin() ? 0 : std::prev(after)->second;
}

// There is no step between `from` and `to`.
void add_use(Usage& usage, Nanoseconds from, Nanoseconds to, double share) {
  const double before = used_at(usage, from);
  usage.try_emplace(to, before);
  usage[from] = before + share;
}

void tidy(Usage& usage, Nanoseconds from, Nanoseconds to) {
  for (auto step = usage.lower_bound(from); step != usage.end() && step->first <= to;) {
    const bool is_flat = step != usage.begin() && std::abs(std::prev(step)->second - step->second) < 1e-9;
    step = is_flat ? usage.erase(step) : std::next(step);
  }
  while (usage.size() > kStepsKept) usage.erase(usage.begin());
}

// Hardware queues hold so many kernels at once (CUDA C++ Programming Guide, technical specifications).
double most_concurrent_kernels(const gpus::Gpu& gpu) { return gpu.sm == 87 ? 16 : 128; }

}  // namespace

Booking Engines::book(Nanoseconds ready, Nanoseconds alone, std::span<const Claim> claims) {
  Booking booking{ready, ready, ready, alone};
  bool started = false;
  for (auto left = static_cast<double>(alone); left > 0;) {
    const Nanoseconds now = booking.end;
    double speed = 1;
    Nanoseconds change = ~Nanoseconds{0};
    for (const Claim& claim : claims) {
      speed = std::min(speed, (1 - used_at(*claim.usage, now)) / claim.share);
      if (const auto next = claim.usage->upper_bound(now); next != claim.usage->end())
        change = std::min(change, next->first);
    }
    if (speed < kSlowest) {
      booking.end = change;
      continue;
    }
    if (!started) booking.start = now;
    started = true;
    const Nanoseconds finish = now + std::max<Nanoseconds>(whole_cycles(left / speed), 1);
    booking.end = std::min(change, finish);
    left = booking.end == finish ? 0 : left - static_cast<double>(booking.end - now) * speed;
    for (const Claim& claim : claims) add_use(*claim.usage, now, booking.end, claim.share * speed);
  }
  for (const Claim& claim : claims) tidy(*claim.usage, booking.start, booking.end);
  return booking;
}

Booking Engines::run_kernel(Nanoseconds ready, Nanoseconds alone, double share) {
  return book(ready, alone,
              std::array{Claim{&sms_, std::clamp(share, 1 / most_concurrent_kernels(machine_.gpu), 1.0)}});
}

// Each direction has an engine, and both share the link. A copy within the GPU is a kernel that DRAM bounds.
Booking Engines::copy(Nanoseconds ready, hooks::Link link, u64 bytes) {
  const gpus::TimingFigures& figures = machine_.figures;
  const auto size = static_cast<double>(bytes);
  if (link == hooks::Link::kWithinDevice) {
    const double moving = 2 * size / (machine_.gpu.dram_bytes_per_ns() * figures.dram_copy_share);
    return run_kernel(ready, whole_cycles(figures.launch_ns + moving), moving / (figures.launch_ns + moving));
  }
  const bool inward = link == hooks::Link::kHostToDevice;
  const double share = inward ? figures.pcie_in_share : figures.pcie_out_share;
  const double moving = size / (machine_.gpu.host_bytes_per_ns() * share), alone = figures.copy_ns + moving;
  Usage& engine = copy_engines_[inward || machine_.gpu.copy_engines < 2 ? 0 : 1];
  return book(ready, whole_cycles(alone),
              std::array{Claim{&engine, 1},
                         Claim{&link_, std::clamp(share / figures.pcie_duplex_share * moving / alone, 1e-6, 1.0)}});
}

}  // namespace wg::perf
