#include "instruments/perf/profiler.h"

#include <set>

#include "code/binary/cubin.h"
#include "instruments/perf/cycle_model.h"
#include "instruments/perf/metrics.h"
#include "instruments/perf/reliefs.h"
#include "machine/hooks/parent_watcher.h"
#include "records/span.h"

namespace wg::perf {
namespace {

struct Chosen {
  u64 number, module;
  u32 device;
  bool samples;
};

// Writes the launches of a process, in less detail as they grow many.
class Ledger {
 public:
  Ledger(records::Sink& sink, bool only_metrics) : sink_(sink), only_metrics_(only_metrics) {}

  void write(const TimedLaunch& timed, const Chosen& chosen, bool was_sampled, ReliefFinder& reliefs) {
    const std::scoped_lock lock(mutex_);
    const hooks::LaunchInfo& launch = timed.model().launch();
    const auto [kernel, is_new] = kernels_.try_emplace(std::string(launch.kernel), static_cast<u32>(kernels_.size()));
    if (is_new) sink_.put(records::KernelName{kernel->first});
    records::LaunchCost cost = cost_of(timed.model(), timed.prediction());
    cost.kernel = kernel->second;
    cost.sampled = was_sampled ? 1 : 0;
    sink_.put(cost);

    ++launches_;
    const int duration = records::duration_class(cost.nanoseconds);
    const bool is_first =
        classes_.size() < records::kMostLaunchesShown && classes_.emplace(cost.kernel, duration).second;
    const bool is_shown = only_metrics_ || launches_ <= records::kMostLaunchesShown || is_first;
    if (!is_shown) return;
    records::LaunchProfile profile = profile_of(timed.machine(), timed.model(), timed.prediction());
    profile.device = chosen.device;
    profile.number = chosen.number;
    profile.sampled = was_sampled;
    if (!only_metrics_ && instructions_ < records::kMostInstructionsShown &&
        shapes_.emplace(cost.kernel, chosen.device, launch.grid.count(), launch.block.count(), duration).second) {
      profile.reliefs = reliefs.find(timed.model(), timed.prediction());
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
  bool only_metrics_;
  std::mutex mutex_;  // Each device has threads of its own.
  std::map<std::string, u32> kernels_;
  std::set<std::pair<u32, int>> classes_;
  std::set<std::tuple<u32, u32, u64, u64, int>> shapes_;
  u64 launches_ = 0, instructions_ = 0;
};

class ProfiledLaunch final : public hooks::LaunchWatcher, hooks::ParentWatcher {
 public:
  ProfiledLaunch(Ledger& ledger, CycleModel& model, ReliefFinder& reliefs, const Chosen& chosen)
      : ledger_(ledger), model_(model), reliefs_(reliefs), chosen_(chosen) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }
  bool gives_time() const override { return true; }
  hooks::Sampling sampling() const override {
    return chosen_.samples ? hooks::Sampling::kAndSpoil : hooks::Sampling::kAllows;
  }
  void allow_threads(u32 count) override { threads_ = count; }
  void start(const hooks::LaunchInfo& launch) override {
    timed_ = std::make_unique<TimedLaunch>(model_, launch, threads_);
  }
  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    timed_->watch(cluster, watchers);
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    const hooks::Demand demand = timed_->finish(ending);
    ledger_.write(*timed_, chosen_, ending.was_sampled, reliefs_);
    return demand;
  }

  hooks::ParentWatcher* as_parent() override { return this; }
  // A child is chosen with its parent, and has its number.
  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& /*facts*/) override {
    return std::make_unique<ProfiledLaunch>(ledger_, model_, reliefs_, chosen_);
  }

 private:
  Ledger& ledger_;
  CycleModel& model_;
  ReliefFinder& reliefs_;
  Chosen chosen_;
  u32 threads_ = 1;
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

// What the devices of a process share.
struct Profiling {
  Ledger ledger;
  records::Selector selector;
  bool cold, samples;
  bool is_trying = false;  // A tuner's trials are reported as candidates, and not as the program's launches.
};

class ProfiledDevice final : public hooks::DeviceWatcher {
 public:
  ProfiledDevice(Profiling& shared, const gpus::Gpu& gpu, u32 ordinal)
      : shared_(shared), ordinal_(ordinal), model_(gpu, shared.cold, {.sample = ReliefFinder::kSample}) {}

  hooks::Timing* timing() override { return &model_; }

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    const std::optional<u64> number = shared_.is_trying ? std::nullopt : shared_.selector.next(facts.kernel.name);
    if (!number) return nullptr;
    return std::make_unique<ProfiledLaunch>(shared_.ledger, model_, reliefs_,
                                            Chosen{*number, facts.module.id, ordinal_, shared_.samples});
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (operation.kind != hooks::Operation::Kind::kStandIn || shared_.is_trying) return nullptr;
    return std::make_unique<ProfiledStandIn>(shared_.ledger, operation.stand_in);
  }

 private:
  Profiling& shared_;
  u32 ordinal_;
  CycleModel model_;
  ReliefFinder reliefs_{model_.machine()};
};

class Profiler final : public hooks::Instrument {
 public:
  Profiler(const records::InstrumentSettings& settings, records::Sink& sink)
      : shared_{Ledger(sink, settings.only_metrics), records::Selector(settings.selection), settings.cold,
                settings.samples} {}

  void trying(bool is_trying) override { shared_.is_trying = is_trying; }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& gpu, u32 ordinal) override {
    return std::make_unique<ProfiledDevice>(shared_, gpu, ordinal);
  }

 private:
  Profiling shared_;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_profiler(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Profiler>(settings, sink);
}

}  // namespace wg::perf
