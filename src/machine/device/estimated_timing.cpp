#include "machine/device/estimated_timing.h"

#include "machine/hooks/stand_in.h"
#include "support/real.h"

namespace wg::device {
namespace {

constexpr hooks::Nanoseconds kKernelOverhead = 2000, kCopyOverhead = 1500;
constexpr double kPcieEfficiency = 0.85;  // Packet headers take the rest.

hooks::Booking book(hooks::Nanoseconds ready, hooks::Nanoseconds free, hooks::Nanoseconds length) {
  const hooks::Nanoseconds start = std::max(ready, free);
  return {ready, start, start + length, length};
}

}  // namespace

hooks::Booking EstimatedTiming::finish_kernel(hooks::Nanoseconds ready, const hooks::KernelRun& run) {
  const double cycles = std::max(
      {real(run.work.warp_instructions) / real(gpus::kSchedulersPerSm * std::min<u64>(gpu_.sm_count, run.blocks)),
       real(run.work.block_cycles) / real(std::min(run.blocks, run.resident_blocks)),
       real(run.work.longest_block_cycles)});
  const double busy =
      std::max(cycles * 1000 / gpu_.sm_clock_mhz, real(run.work.global_bytes) / gpu_.dram_bytes_per_ns());
  const hooks::Booking booking = book(ready, sms_free_, kKernelOverhead + static_cast<hooks::Nanoseconds>(busy));
  // A grid that leaves room lets others run beside it.
  if (run.blocks >= run.resident_blocks) sms_free_ = booking.end;
  return booking;
}

hooks::Booking EstimatedTiming::finish_copy(hooks::Nanoseconds ready, const hooks::CopyRun& copy) {
  const hooks::Link link = copy.link;
  const double rate =
      link == hooks::Link::kWithinDevice ? gpu_.dram_bytes_per_ns() / 2 : gpu_.host_bytes_per_ns() * kPcieEfficiency;
  hooks::Nanoseconds& free = link_free_[static_cast<size_t>(link)];
  const hooks::Booking booking =
      book(ready, free, kCopyOverhead + static_cast<hooks::Nanoseconds>(real(copy.bytes) / rate));
  free = booking.end;
  return booking;
}

hooks::Booking EstimatedTiming::finish_stand_in(hooks::Nanoseconds ready, const hooks::StandIn& stand_in) {
  if (!stand_in.fills_gpu()) return book(ready, ready, stand_in.time);
  const hooks::Booking booking = book(ready, sms_free_, stand_in.time);
  sms_free_ = booking.end;
  return booking;
}

}  // namespace wg::device
