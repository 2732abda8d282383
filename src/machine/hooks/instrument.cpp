#include "machine/hooks/instrument.h"

namespace wg::hooks {

const Instruments& Instruments::none() {
  static const Instruments& empty = *new Instruments;
  return empty;
}

void Instruments::add_needs(const Needs& more) {
  needs_.redzones |= more.redzones;
  needs_.host_spacing = std::max(needs_.host_spacing, more.host_spacing);
  needs_.stream_order |= more.stream_order;
  needs_.settled_calls |= more.settled_calls;
  needs_.host_time |= more.host_time;
  needs_.all_code |= more.all_code;
  if (needs_.schedule == nullptr) needs_.schedule = more.schedule;
}

u64 Instruments::polls() const {
  u64 total = 0;
  for (const std::unique_ptr<Instrument>& instrument : all_) total += instrument->polls();
  return total;
}

std::vector<std::unique_ptr<DeviceWatcher>> Instruments::watch_device(const gpus::Gpu& gpu, u32 ordinal) const {
  std::vector<std::unique_ptr<DeviceWatcher>> watchers;
  watchers.reserve(all_.size());
  for (const std::unique_ptr<Instrument>& instrument : all_) watchers.push_back(instrument->watch_device(gpu, ordinal));
  return watchers;
}

}  // namespace wg::hooks
