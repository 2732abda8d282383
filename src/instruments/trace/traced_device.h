// Puts one device's kernels, copies and waits on the timeline.
#pragma once

#include "instruments/trace/log.h"
#include "instruments/trace/narrator.h"
#include "machine/hooks/instrument.h"

namespace wg::trace {

// Where on the timeline work belongs.
struct Lane {
  u32 channel = 0, context = 0, device = 0;
};

class TracedDevice final : public hooks::DeviceWatcher {
 public:
  // `narrator` may be null. `own` has no channel.
  TracedDevice(Log& log, Narrator* narrator, const gpus::Gpu& gpu, Lane own, bool cold);

  hooks::Timing* timing() override { return &model_; }
  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& operation,
                                                     const hooks::LaunchFacts& facts) override;
  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override;

  void fetched(u32 channel, const hooks::Entry& entry) override;
  void released(u32 channel, u64 semaphore, hooks::Nanoseconds time) override;
  void acquired(u32 channel, u64 semaphore, hooks::Nanoseconds time) override;

 private:
  struct Stream {
    hooks::Nanoseconds submitted = 0, now = 0;
  };

  Lane lane_of(u32 channel) const { return {channel, own_.context, own_.device}; }

  Log& log_;
  Narrator* narrator_;
  Lane own_;
  perf::CycleModel model_;
  std::map<u32, Stream> streams_;  // By channel.
};

}  // namespace wg::trace
