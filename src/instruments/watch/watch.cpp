#include "instruments/watch/watch.h"

#include "code/binary/cubin.h"
#include "instruments/perf/metrics.h"

namespace wg::watch {
namespace {

// An operation's place in one of the windows that were open.
struct Entry {
  std::shared_ptr<Window> window;
  perf::CycleModel* model = nullptr;  // Null if the window does not time.
  size_t index = 0;                   // Among its launches or its stand-ins.
  hooks::Sampling sampling = hooks::Sampling::kAllows;
  std::unique_ptr<perf::TimedLaunch> timed;
};

class WatchedLaunch final : public hooks::LaunchWatcher {
 public:
  explicit WatchedLaunch(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  hooks::Sight sight() const override {
    const bool is_timed = std::ranges::any_of(entries_, [](const Entry& entry) { return entry.model != nullptr; });
    return is_timed || sampling() != hooks::Sampling::kAllows ? hooks::Sight::kInTurn : hooks::Sight::kEnds;
  }

  bool gives_time() const override {
    return std::ranges::any_of(
        entries_, [](const Entry& entry) { return entry.model != nullptr && entry.window->settings.is_trial; });
  }

  // A tuner's trial leaves memory as it was, whatever other window is open.
  hooks::Sampling sampling() const override {
    hooks::Sampling asked = hooks::Sampling::kAllows;
    for (const Entry& entry : entries_) {
      if (entry.window->settings.is_trial) return entry.sampling;
      asked = std::max(asked, entry.sampling);
    }
    return asked;
  }

  std::optional<u64> budget() const override {
    std::optional<u64> least;
    for (const Entry& entry : entries_) {
      if (const std::optional<u64> own = entry.window->settings.budget) least = std::min(*own, least.value_or(*own));
    }
    return least;
  }

  void start(const hooks::LaunchInfo& launch) override {
    grid_ = launch.grid;
    block_ = launch.block;
    for (Entry& entry : entries_) {
      if (entry.model != nullptr) entry.timed = std::make_unique<perf::TimedLaunch>(*entry.model, launch);
    }
  }

  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    for (const Entry& entry : entries_) {
      if (entry.timed != nullptr) entry.timed->watch(cluster, watchers);
    }
  }

  // Only a trial gives the device its time, so the program's own windows change nothing that its events read.
  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    std::optional<hooks::Demand> demand;
    for (const Entry& entry : entries_) {
      records::LaunchProfile timed;
      if (entry.timed != nullptr) {
        const hooks::Demand own = entry.timed->finish(ending);
        if (entry.window->settings.is_trial) demand = own;
        timed = perf::profile_of(entry.timed->machine(), entry.timed->model(), entry.timed->prediction());
      }
      const std::scoped_lock lock(entry.window->mutex);
      SeenLaunch& seen = entry.window->seen.launches[entry.index];
      if (entry.timed != nullptr) {
        timed.device = seen.profile.device;
        seen.profile = std::move(timed);
      }
      seen.profile.grid = grid_;
      seen.profile.block = block_;
      seen.profile.complete = ending.is_complete && ending.hang.empty();
      seen.profile.sampled = ending.was_sampled;
      seen.hang = ending.hang;
    }
    return demand;
  }

 private:
  std::vector<Entry> entries_;
  Dim3 grid_, block_;
};

// A copy leaves its data in L2, and a stand-in has a time of its own.
class WatchedTransfer final : public hooks::TransferWatcher {
 public:
  explicit WatchedTransfer(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }

  void copy_booked(const hooks::CopyRun& copy, const hooks::Booking& /*booking*/) override {
    for (const Entry& entry : entries_) {
      if (entry.model != nullptr) entry.model->note_copy(copy);
    }
  }

  void stand_in_booked(bool /*is_complete*/, const hooks::Booking& booking) override {
    for (const Entry& entry : entries_) {
      const std::scoped_lock lock(entry.window->mutex);
      entry.window->seen.stand_ins[entry.index].time = booking.alone;
    }
  }

 private:
  std::vector<Entry> entries_;
};

class WatchedDevice final : public hooks::DeviceWatcher {
 public:
  WatchedDevice(const Windows& open, gpus::Gpu gpu, u32 ordinal, u64 id)
      : open_(open), gpu_(std::move(gpu)), ordinal_(ordinal), id_(id) {}

  std::unique_ptr<hooks::LaunchWatcher> watch_launch(const hooks::Operation& /*operation*/,
                                                     const hooks::LaunchFacts& facts) override {
    if (open_.empty()) return nullptr;
    std::vector<Entry> entries = enter();
    for (Entry& entry : entries) {
      const std::scoped_lock lock(entry.window->mutex);
      std::vector<SeenLaunch>& launches = entry.window->seen.launches;
      entry.index = launches.size();
      const Window::Settings& settings = entry.window->settings;
      if (facts.kernel.name.find(settings.sampled) != std::string::npos) entry.sampling = settings.sampling;
      launches.push_back({{.kernel = facts.kernel.name, .gpu = {gpu_.id}, .device = ordinal_, .complete = false}});
    }
    return std::make_unique<WatchedLaunch>(std::move(entries));
  }

  std::unique_ptr<hooks::TransferWatcher> watch_transfer(const hooks::Operation& operation) override {
    if (open_.empty()) return nullptr;
    std::vector<Entry> entries = enter();
    for (Entry& entry : entries) {
      const std::scoped_lock lock(entry.window->mutex);
      entry.index = entry.window->seen.stand_ins.size();
      if (operation.kind == hooks::Operation::Kind::kStandIn)
        entry.window->seen.stand_ins.push_back({operation.stand_in});
    }
    return std::make_unique<WatchedTransfer>(std::move(entries));
  }

 private:
  std::vector<Entry> enter() {
    std::vector<Entry> entries;
    for (const auto& [number, window] : open_) {
      perf::CycleModel* model =
          window->settings.times ? &window->models.try_emplace(id_, gpu_, false).first->second : nullptr;
      entries.push_back({window, model});
    }
    return entries;
  }

  const Windows& open_;
  gpus::Gpu gpu_;
  u32 ordinal_;
  u64 id_;  // Each context has a device of its own, so several may have one ordinal.
};

}  // namespace

u64 Watch::open(const Window::Settings& settings) {
  const auto window = std::make_shared<Window>();
  window->settings = settings;
  open_[++windows_] = window;
  return windows_;
}

Seen Watch::close(u64 window) {
  const auto closed = open_.extract(window);
  if (closed.empty()) return {};
  const std::scoped_lock lock(closed.mapped()->mutex);
  return closed.mapped()->seen;
}

std::unique_ptr<hooks::DeviceWatcher> Watch::watch_device(const gpus::Gpu& gpu, u32 ordinal) {
  return std::make_unique<WatchedDevice>(open_, gpu, ordinal, ++devices_);
}

}  // namespace wg::watch
