#include "instruments/perf/timed_device.h"

#include "records/selection.h"
#include "records/settings.h"

namespace wg::perf {

TimedDevice::TimedDevice(const gpus::Gpu& gpu, u32 ordinal)
    : KernelTimer(gpu, environment(records::kColdVariable).has_value()), ordinal_(ordinal), engines_(machine()) {}

void TimedDevice::timed(const LaunchModel& model, const Prediction& prediction) {
  const ReplayResult& replay = prediction.replay;
  const double slots = static_cast<double>(replay.issued) / (machine().gpu.sm_count * gpus::kSchedulersPerSm);
  const double busiest = std::max({slots, replay.memory.dram_cycles, replay.memory.slice_cycles,
                                   replay.sms.l1.pipeline_cycles / machine().gpu.sm_count});
  latest_ = {model.launch().id, whole_cycles(prediction.nanoseconds),
             busiest / static_cast<double>(std::max<Cycle>(replay.cycles, 1))};
  predicted(model, prediction);
}

// A kernel needs its blocks' places on the SMs, and its part of whatever it uses most.
Nanoseconds TimedDevice::finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) {
  if (latest_.launch != run.launch)
    latest_ = {run.launch, device::EstimatedTiming(machine().gpu).finish_kernel(0, run), 0};
  const double places = static_cast<double>(run.blocks) / static_cast<double>(run.resident_blocks);
  const Booking booking = engines_.run_kernel(ready, latest_.alone, std::max(places, latest_.throughput_share));
  kernel_booked(ready, run, booking);
  return booking.end;
}

Nanoseconds TimedDevice::finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) {
  note_copy(copy);
  const Booking booking = engines_.copy(ready, copy.link, copy.bytes);
  copy_booked(ready, copy, booking);
  return booking.end;
}

// The roofline takes the whole GPU, for all but the time of the launch.
Nanoseconds TimedDevice::finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in, u32 channel) {
  const double share = 1 - machine().figures.launch_ns / static_cast<double>(stand_in.time);
  const Booking booking = engines_.run_kernel(ready, stand_in.time, share);
  stand_in_booked(ready, stand_in, channel, booking);
  return booking.end;
}

std::optional<u64> select_launch(std::string_view kernel) {
  static struct Process {
    std::mutex mutex;
    records::Selection selection = records::Selection::from_environment();
    u64 launches = 0;
  }& process = *new Process;
  const std::scoped_lock lock(process.mutex);
  const u64 number = process.launches++;
  return process.selection.takes(std::string(kernel)) ? std::optional(number) : std::nullopt;
}

}  // namespace wg::perf
