#include "machine/repeats/skipper.h"

#include "machine/repeats/history.h"
#include "machine/repeats/identity.h"
#include "machine/repeats/memory_lock.h"
#include "machine/repeats/recorder.h"
#include "records/settings.h"

namespace wg::repeats {
namespace {

using device::Task;
using hooks::Nanoseconds;
using records::Repeat;

// Keeps a device's threads from claiming other tasks while one needs the memory lock. They would only wait there, and
// that one might be left with no thread. The device's lock guards it.
class Turnstile {
 public:
  explicit Turnstile(std::function<void()> wake) : wake_(std::move(wake)) {}

  bool admits(const Task& task) {
    const bool is_admitted = owner_ == nullptr || owner_ == &task;
    has_refused_ = has_refused_ || !is_admitted;
    return is_admitted;
  }
  // Stops new turns, and says whether those under way have ended.
  bool close_for(const Task& task) {
    if (!admits(task)) return false;
    owner_ = &task;
    has_refused_ = has_refused_ || turns != 0;
    return turns == 0;
  }
  void open(const Task& task) {
    if (owner_ != &task) return;
    owner_ = nullptr;
    wake_refused();
  }
  void wake_refused() {
    if (!has_refused_) return;
    has_refused_ = false;
    wake_();
  }

  u32 turns = 0;  // Claimed, and not yet released.

 private:
  std::function<void()> wake_;
  const Task* owner_ = nullptr;
  bool has_refused_ = false;
};

// A task that runs as it would without us, but makes way for one that needs the memory lock.
class AdmittedTask : public Task {
 public:
  AdmittedTask(Turnstile& turnstile, std::unique_ptr<Task> inner) : turnstile_(turnstile), inner_(std::move(inner)) {}

  bool claim() override {
    if (!turnstile_.admits(*this) || !inner_->claim()) return false;
    ++turnstile_.turns;
    return true;
  }
  Turn run() override {
    const MemoryLock::Shared shared(*this);
    return inner_->run();
  }
  bool release() override {
    --turnstile_.turns;
    return inner_->release();
  }
  void abort() override { inner_->abort(); }
  void record_standing(records::Sink& sink) override {
    if (inner_ != nullptr) inner_->record_standing(sink);
  }
  std::optional<device::Error> error() const override { return inner_->error(); }
  Nanoseconds finish(hooks::Timing& timing, Nanoseconds ready) override { return inner_->finish(timing, ready); }

 protected:
  Turnstile& turnstile_;
  std::unique_ptr<Task> inner_;
};

// All that is left of a launch whose outputs have been written: its time.
class ReplayedGrid final : public Task {
 public:
  ReplayedGrid(const sm::Launch& launch, const hooks::Work& work)
      : run_{work, launch.info.grid.count(), launch.resident_blocks, &launch.info} {}

  bool claim() override { return !std::exchange(claimed_, true); }
  Turn run() override { return Turn::kProgressed; }
  bool release() override { return true; }
  void abort() override {}
  std::optional<device::Error> error() const override { return std::nullopt; }
  Nanoseconds finish(hooks::Timing& timing, Nanoseconds ready) override {
    return timing.finish_kernel(ready, run_).end;
  }

 private:
  hooks::KernelRun run_;
  bool claimed_ = false;
};

// Learns a launch's work on its way to the device's clock.
struct WorkListener final : hooks::Timing {
  explicit WorkListener(hooks::Timing& clock) : timing(clock) {}

  hooks::Booking finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) override {
    work = run.work;
    return timing.finish_kernel(ready, run);
  }
  hooks::Booking finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) override {
    return timing.finish_copy(ready, copy);
  }
  hooks::Booking finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in) override {
    return timing.finish_stand_in(ready, stand_in);
  }

  hooks::Timing& timing;
  hooks::Work work;
};

// Decides at its first claim whether the launch is replayed, recorded or just simulated.
class LaunchTask final : public AdmittedTask {
 public:
  LaunchTask(Turnstile& turnstile, History& history, device::LaunchCache::Request request)
      : AdmittedTask(turnstile, nullptr),
        history_(history),
        request_(std::move(request)),
        entry_(history.meet(identity_of(request_), request_.code)) {
    if (entry_ == nullptr || request_.must_simulate || (entry_->recordings.empty() && !decide_to_record())) simulate();
  }

  bool claim() override {
    if (inner_ == nullptr && turnstile_.close_for(*this)) start_alone();
    return inner_ != nullptr && AdmittedTask::claim();
  }

  Turn run() override {
    if (!recorder_) return AdmittedTask::run();
    const MemoryLock::Shared shared(*this);
    if (shared.era() != era_) recorder_->give_up(Repeat::kDisturbed);
    const Recorder::Cursor cursor(*recorder_);
    const Turn result = inner_->run();
    if (result == Turn::kStalled) has_stalled_ = true;
    return result;
  }

  // A launch that stalls may be waiting for one of those that it keeps out.
  bool release() override {
    const bool has_ended = AdmittedTask::release();
    if (has_stalled_ && !has_ended) make_way();
    return has_ended;
  }

  void abort() override {
    if (inner_ == nullptr) simulate();
    if (recorder_) recorder_->give_up(Repeat::kDisturbed);
    make_way();
    inner_->abort();
  }

  Nanoseconds finish(hooks::Timing& timing, Nanoseconds ready) override {
    WorkListener listener(timing);
    const Nanoseconds end = inner_->finish(listener, ready);
    if (outcome_ != Repeat::kReused) history_.simulated(listener.work);
    if (recorder_) keep_recording(listener.work);
    records::count_launch(outcome_);
    return end;
  }

 private:
  bool decide_to_record() {
    if (!will_record_) will_record_ = history_.should_record(*entry_);
    return *will_record_;
  }

  void simulate() {
    if (entry_ != nullptr) outcome_ = entry_->miss;
    inner_ = request_.simulate(sm::Launch(request_.launch));
  }

  void start_alone() {
    era_ = MemoryLock::of_process().lock(*this);
    if (const std::optional<hooks::Work> work = history_.replay(*entry_, request_.launch)) {
      outcome_ = Repeat::kReused;
      inner_ = std::make_unique<ReplayedGrid>(request_.launch, *work);
    } else {
      if (decide_to_record()) recorder_.emplace(request_.launch, request_.bank_address, history_.byte_limit());
      simulate();
    }
    recorder_ ? turnstile_.wake_refused() : make_way();
  }

  void keep_recording(const hooks::Work& work) {
    if (MemoryLock::of_process().lock(*this) != era_ || inner_->error()) recorder_->give_up(Repeat::kDisturbed);
    if (reads_grid_id(*request_.code, request_.launch.entry)) recorder_->give_up(Repeat::kReadsGridId);
    std::variant<Recording, Repeat> result = recorder_->finish();
    if (auto* recording = std::get_if<Recording>(&result)) {
      recording->work = work;
      outcome_ = entry_->recordings.empty() ? Repeat::kNew : Repeat::kNewInputs;
    } else {
      outcome_ = inner_->error() ? Repeat::kNew : std::get<Repeat>(result);
    }
    history_.recorded(*entry_, std::move(result), recorder_->cost());
    make_way();
  }

  void make_way() {
    MemoryLock::of_process().unlock(*this);
    turnstile_.open(*this);
  }

  History& history_;
  device::LaunchCache::Request request_;
  std::shared_ptr<History::Entry> entry_;
  std::optional<bool> will_record_;
  std::optional<Recorder> recorder_;
  u64 era_ = 0;
  std::atomic<bool> has_stalled_ = false;
  Repeat outcome_ = Repeat::kNew;
};

u64 byte_limit() {
  constexpr u64 kDefaultMiB = 1024, kMostMiB = kMiB;
  return records::number_from(records::kRepeatsMemoryVariable, kDefaultMiB, 1, kMostMiB) * kMiB;
}

class Skipper final : public device::LaunchCache {
 public:
  explicit Skipper(std::function<void()> wake) : turnstile_(std::move(wake)), history_(byte_limit()) {}

  std::unique_ptr<Task> launch(Request request) override {
    return std::make_unique<LaunchTask>(turnstile_, history_, std::move(request));
  }
  std::unique_ptr<Task> other(std::unique_ptr<Task> task) override {
    return std::make_unique<AdmittedTask>(turnstile_, std::move(task));
  }

 private:
  Turnstile turnstile_;
  History history_;
};

}  // namespace

device::MakeLaunchCache chosen_launch_cache() {
  if (records::number_from(records::kSkipRepeatsVariable, 0, 0, 1) == 0) return nullptr;
  byte_limit();  // Refuses a bad one now, and not when a context is made.
  return [](std::function<void()> wake) -> std::unique_ptr<device::LaunchCache> {
    return std::make_unique<Skipper>(std::move(wake));
  };
}

}  // namespace wg::repeats
