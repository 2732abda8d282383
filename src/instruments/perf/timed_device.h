// The cycle model as a device's source of time. Each command that uses it adds what it records.
#pragma once

#include "instruments/perf/engines.h"
#include "instruments/perf/kernel_timer.h"
#include "machine/device/device.h"
#include "machine/hooks/stand_in.h"

namespace wg::perf {

class TimedDevice : public device::Instrument, protected KernelTimer {
 public:
  TimedDevice(const gpus::Gpu& gpu, u32 ordinal);

  hooks::Observer& observer() final { return *this; }
  Nanoseconds finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) final;
  Nanoseconds finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) final;
  Nanoseconds finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in, u32 channel) final;

 protected:
  u32 ordinal() const { return ordinal_; }

  // For a selected launch, `predicted` comes just before `kernel_booked`.
  virtual void predicted(const LaunchModel& /*model*/, const Prediction& /*prediction*/) {}
  virtual void kernel_booked(Nanoseconds /*ready*/, const hooks::KernelRun& /*run*/, const Booking& /*booking*/) {}
  virtual void copy_booked(Nanoseconds /*ready*/, const hooks::CopyRun& /*copy*/, const Booking& /*booking*/) {}
  virtual void stand_in_booked(Nanoseconds /*ready*/, const hooks::StandIn& /*stand_in*/, u32 /*channel*/,
                               const Booking& /*booking*/) {}

 private:
  void timed(const LaunchModel& model, const Prediction& prediction) final;

  u32 ordinal_;
  Engines engines_;
  struct {
    u64 launch = 0;
    Nanoseconds alone = 0;
    double throughput_share = 0;
  } latest_;
};

// The launches that the user asked for, by name and number. Every device of the process counts towards one number.
// Returns the launch's number among all of the process's, if it is one of them.
std::optional<u64> select_launch(std::string_view kernel);

}  // namespace wg::perf
