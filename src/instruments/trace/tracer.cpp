#include "instruments/trace/tracer.h"

#include "instruments/trace/log.h"
#include "records/packing.h"

namespace wg::trace {

using hooks::Nanoseconds;
using Kind = records::Span::Kind;

Tracer::Tracer(const gpus::Gpu& gpu, u32 ordinal) : TimedDevice(gpu, ordinal) {
  static std::atomic<u32> contexts = 0;
  context_ = contexts++;
  records::append_packed(records::Topic::kGpu, machine().note());
}

void Tracer::launch_started(const hooks::LaunchInfo& launch) {
  streams_[launch.channel].kernel = launch.kernel;
  streams_[launch.channel].cubin = records::keep_cubin_with_lines(launch.cubin);
  TimedDevice::launch_started(launch);
}

void Tracer::fetched(u32 channel, u32 /*index*/, u64 /*entry*/, std::span<const u32> /*words*/, Nanoseconds time) {
  Stream& stream = streams_[channel];
  stream.submitted = time;
  stream.now = std::max(stream.now, time);
}

void Tracer::released(u32 channel, u64 semaphore, u64 /*value*/, Nanoseconds time) {
  streams_[channel].now = time;
  note_release(semaphore, {context_, ordinal(), channel, streams_[channel].submitted, time});
}

void Tracer::acquired(u32 channel, u64 semaphore, u64 /*value*/, Nanoseconds time) {
  Stream& stream = streams_[channel];
  const Nanoseconds before = std::exchange(stream.now, time);
  if (time <= before) return;
  const std::optional<Release> release = release_of(semaphore);
  const u32 other = release && release->time == time && release->context == context_ ? release->channel : 0;
  log({Kind::kWait, {}, before, time, channel, context_, ordinal(), stream.submitted, before, 0, other});
}

void Tracer::kernel_booked(Nanoseconds ready, const hooks::KernelRun& run, const perf::Booking& booking) {
  const Stream& stream = streams_[run.channel];
  log({Kind::kKernel, stream.kernel, booking.start, booking.end, run.channel, context_, ordinal(), stream.submitted,
       ready, booking.alone, run.blocks, stream.cubin});
}

void Tracer::copy_booked(Nanoseconds ready, const hooks::CopyRun& copy, const perf::Booking& booking) {
  const Kind kind = copy.link == hooks::Link::kHostToDevice   ? Kind::kCopyIn
                    : copy.link == hooks::Link::kDeviceToHost ? Kind::kCopyOut
                                                              : Kind::kCopyWithin;
  log({kind,
       copy.from == 0  ? "fill"
       : copy.pageable ? "pageable copy"
                       : "copy",
       booking.start, booking.end, copy.channel, context_, ordinal(), streams_[copy.channel].submitted, ready,
       booking.alone, copy.bytes});
}

void Tracer::stand_in_booked(Nanoseconds ready, const hooks::StandIn& stand_in, u32 channel,
                             const perf::Booking& booking) {
  log({Kind::kStandIn, std::string(stand_in.name), booking.start, booking.end, channel, context_, ordinal(),
       streams_[channel].submitted, ready, booking.alone});
}

std::unique_ptr<device::Instrument> make_tracer(const gpus::Gpu& gpu, u32 ordinal) {
  return std::make_unique<Tracer>(gpu, ordinal);
}

}  // namespace wg::trace
