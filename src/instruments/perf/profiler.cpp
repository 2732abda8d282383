#include "instruments/perf/profiler.h"

#include <set>

#include "instruments/perf/metrics.h"
#include "instruments/perf/timed_device.h"
#include "records/packing.h"
#include "records/span.h"

namespace wg::perf {
namespace {

// Writes the launches of a process to its spool, in less detail as they grow many.
class Ledger {
 public:
  void write(const Machine& machine, const LaunchModel& model, const Prediction& prediction, u32 device, u64 number) {
    const std::scoped_lock lock(mutex_);
    const hooks::LaunchInfo& launch = model.launch();
    const auto [kernel, is_new] = kernels_.try_emplace(std::string(launch.kernel), static_cast<u32>(kernels_.size()));
    if (is_new) records::append_packed(records::Topic::kKernelName, kernel->first);
    records::LaunchCost cost = cost_of(model, prediction);
    cost.kernel = kernel->second;
    records::append_packed(records::Topic::kLaunchCost, cost);

    if (++launches_ > records::kMostLaunchesShown && !(is_new && kernels_.size() <= records::kMostLaunchesShown))
      return;
    records::LaunchProfile profile = profile_of(machine, model, prediction);
    profile.device = device;
    profile.number = number;
    if (instructions_ < records::kMostInstructionsShown &&
        shapes_.emplace(cost.kernel, device, launch.grid.count(), launch.block.count()).second) {
      add_instructions(model, prediction, profile);
      profile.cubin = records::keep_cubin(launch.cubin);
      instructions_ += profile.instructions.size() + profile.schedule.size();
    }
    records::append_packed(records::Topic::kLaunchProfile, profile);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, u32> kernels_;
  std::set<std::tuple<u32, u32, u64, u64>> shapes_;
  u64 launches_ = 0, instructions_ = 0;
};

class Profiler final : public TimedDevice {
 public:
  using TimedDevice::TimedDevice;

 private:
  bool selects(const hooks::LaunchInfo& launch) override {
    const std::optional<u64> number = select_launch(launch.kernel);
    if (number) numbers_[launch.id] = *number;
    return number.has_value();
  }

  void predicted(const LaunchModel& model, const Prediction& prediction) override {
    static Ledger& ledger = *new Ledger;
    ledger.write(machine(), model, prediction, ordinal(), numbers_.extract(model.launch().id).mapped());
  }

  void stand_in_booked(Nanoseconds /*ready*/, const hooks::StandIn& stand_in, u32 /*channel*/,
                       const Booking& booking) override {
    records::append_packed(records::Topic::kSpan, records::Span{.kind = records::Span::Kind::kStandIn,
                                                                .name = std::string(stand_in.name),
                                                                .alone = booking.alone});
  }

  std::map<u64, u64> numbers_;
};

}  // namespace

std::unique_ptr<device::Instrument> make_profiler(const gpus::Gpu& gpu, u32 ordinal) {
  return std::make_unique<Profiler>(gpu, ordinal);
}

}  // namespace wg::perf
