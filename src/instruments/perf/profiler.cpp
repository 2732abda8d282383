#include "instruments/perf/profiler.h"

#include <set>

#include "code/binary/cubin.h"
#include "instruments/perf/cycle_model.h"
#include "instruments/perf/metrics.h"
#include "records/span.h"

namespace wg::perf {
namespace {

struct Chosen {
  u64 number, module;
  u32 device;
};

// Writes the launches of a process, in less detail as they grow many.
class Ledger {
 public:
  explicit Ledger(records::Sink& sink) : sink_(sink) {}

  void write(const TimedLaunch& timed, const Chosen& chosen) {
    const std::scoped_lock lock(mutex_);
    const hooks::LaunchInfo& launch = timed.model().launch();
    const auto [kernel, is_new] = kernels_.try_emplace(std::string(launch.kernel), static_cast<u32>(kernels_.size()));
    if (is_new) sink_.put(records::KernelName{kernel->first});
    records::LaunchCost cost = cost_of(timed.model(), timed.prediction());
    cost.kernel = kernel->second;
    sink_.put(cost);

    ++launches_;
    const bool is_shown =
        launches_ <= records::kMostLaunchesShown || (is_new && kernels_.size() <= records::kMostLaunchesShown);
    if (!is_shown) return;
    records::LaunchProfile profile = profile_of(timed.machine(), timed.model(), timed.prediction());
    profile.device = chosen.device;
    profile.number = chosen.number;
    if (instructions_ < records::kMostInstructionsShown &&
        shapes_.emplace(cost.kernel, chosen.device, launch.grid.count(), launch.block.count()).second) {
      add_instructions(timed.model(), timed.prediction(), profile);
      profile.cubin = sink_.keep_cubin(chosen.module, launch.cubin);
      instructions_ += profile.instructions.size() + profile.schedule.size();
    }
    sink_.put(profile);
  }

  void write(std::string_view stand_in, const Booking& booking) {
    sink_.put(
        records::Span{.kind = records::Span::Kind::kStandIn, .name = std::string(stand_in), .alone = booking.alone});
  }

 private:
  records::Sink& sink_;
  std::mutex mutex_;  // Each device has threads of its own.
  std::map<std::string, u32> kernels_;
  std::set<std::tuple<u32, u32, u64, u64>> shapes_;
  u64 launches_ = 0, instructions_ = 0;
};

class ProfiledLaunch final : public hooks::LaunchWatcher {
 public:
  ProfiledLaunch(Ledger& ledger, CycleModel& model, const Chosen& chosen)
      : ledger_(ledger), model_(model), chosen_(chosen) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  void start(const hooks::LaunchInfo& launch) override { timed_ = std::make_unique<TimedLaunch>(model_, launch); }
  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    timed_->watch(cluster, watchers);
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& /*ending*/) override {
    const hooks::Demand demand = timed_->finish();
    ledger_.write(*timed_, chosen_);
    return demand;
  }

 private:
  Ledger& ledger_;
  CycleModel& model_;
  Chosen chosen_;
  std::unique_ptr<TimedLaunch> timed_;
};

class ProfiledStandIn final : public hooks::TransferWatcher {
 public:
  ProfiledStandIn(Ledger& ledger, std::string_view name) : ledger_(ledger), name_(name) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }
  void stand_in_booked(bool /*is_complete*/, const Booking& booking) override { ledger_.write(name_, booking); }

 private:
  Ledger& ledger_;
  std::string_view name_;
};

class ProfiledDevice final : public hooks::DeviceWatcher {
 public:
  ProfiledDevice(Ledger& ledger, records::Selector& selector, const gpus::Gpu& gpu, u32 ordinal, bool cold)
      : ledger_(ledger), selector_(selector), ordinal_(ordinal), model_(gpu, cold) {}

  hooks::Timing* timing() override { return &model_; }

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    const std::optional<u64> number = selector_.next(facts.kernel.name);
    if (!number) return nullptr;
    return std::make_unique<ProfiledLaunch>(ledger_, model_, Chosen{*number, facts.module.id, ordinal_});
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (operation.kind != hooks::Operation::Kind::kStandIn) return nullptr;
    return std::make_unique<ProfiledStandIn>(ledger_, operation.stand_in);
  }

 private:
  Ledger& ledger_;
  records::Selector& selector_;
  u32 ordinal_;
  CycleModel model_;
};

class Profiler final : public hooks::Instrument {
 public:
  Profiler(const records::InstrumentSettings& settings, records::Sink& sink)
      : ledger_(sink), selector_(settings.selection), cold_(settings.cold) {}

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& gpu, u32 ordinal) override {
    return std::make_unique<ProfiledDevice>(ledger_, selector_, gpu, ordinal, cold_);
  }

 private:
  Ledger ledger_;
  records::Selector selector_;
  bool cold_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_profiler(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Profiler>(settings, sink);
}

}  // namespace wg::perf
