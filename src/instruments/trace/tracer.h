// What `warpglass trace` puts on each device.
#pragma once

#include "instruments/perf/timed_device.h"

namespace wg::trace {

class Tracer : public perf::TimedDevice {
 public:
  Tracer(const gpus::Gpu& gpu, u32 ordinal);

 protected:
  void launch_started(const hooks::LaunchInfo& launch) override;
  void fetched(u32 channel, u32 index, u64 entry, std::span<const u32> words, hooks::Nanoseconds time) override;
  void released(u32 channel, u64 semaphore, u64 value, hooks::Nanoseconds time) override;
  void acquired(u32 channel, u64 semaphore, u64 value, hooks::Nanoseconds time) override;
  void kernel_booked(hooks::Nanoseconds ready, const hooks::KernelRun& run, const perf::Booking& booking) override;
  void copy_booked(hooks::Nanoseconds ready, const hooks::CopyRun& copy, const perf::Booking& booking) override;
  void stand_in_booked(hooks::Nanoseconds ready, const hooks::StandIn& stand_in, u32 channel,
                       const perf::Booking& booking) override;

  u32 context() const { return context_; }

 private:
  struct Stream {
    hooks::Nanoseconds submitted = 0, now = 0;
    std::string kernel, cubin;
  };

  u32 context_;
  std::map<u32, Stream> streams_;
};

std::unique_ptr<device::Instrument> make_tracer(const gpus::Gpu& gpu, u32 ordinal);

}  // namespace wg::trace
