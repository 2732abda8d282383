#include "instruments/capture/captured_device.h"

#include "code/binary/cubin.h"
#include "instruments/capture/follower.h"
#include "instruments/capture/launch_capture.h"
#include "instruments/capture/result_capture.h"
#include "instruments/perf/metrics.h"

namespace wg::capture {
namespace {

using records::Pass;

Queued queue_launch(Journal& journal, const hooks::LaunchFacts& facts) {
  Queued queued = journal.queue();
  Submission& submission = queued.submission;
  submission.variables = facts.module.variables;
  submission.parameter_base = facts.kernel.parameter_base;
  submission.arguments.assign(facts.arguments.begin(), facts.arguments.end());
  for (const auto& [address, bytes] : facts.banks) submission.banks.push_back({address, bytes});
  for (const auto& [offset, size] : facts.kernel.parameters) submission.parameters.push_back({offset, size});
  return queued;
}

}  // namespace

// Every launch is watched for its results. One that is selected is also captured, and in the first pass timed.
class CapturedDevice::Launch final : public hooks::LaunchWatcher {
 public:
  Launch(CapturedDevice& device, const hooks::LaunchFacts& facts)
      : device_(device),
        journal_(device.process_.journal),
        queued_(queue_launch(journal_, facts)),
        results_(std::make_shared<ResultCapture>(journal_, queued_)) {
    Process& process = device.process_;
    const std::optional<u64> number = process.selector.next(facts.kernel.name);
    record_ = {.kernel = std::string(facts.kernel.name), .number = number.value_or(0)};
    is_selected_ = number.has_value();
    is_timed_ = is_selected_ && process.settings.pass == Pass::kOutputs;
    if (!is_timed_ || !process.launched_kernels.insert(record_.kernel).second) return;
    std::error_code error;
    record_.cubin = journal_.sink().keep_cubin(facts.module.id, facts.module.cubin);
    record_.executable = std::filesystem::read_symlink("/proc/self/exe", error);
  }

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  bool gives_time() const override { return is_selected_ && is_timed_; }

  void start(const hooks::LaunchInfo& launch) override {
    if (!is_selected_) return;
    const records::GpuNote gpu = perf::note_on(device_.model_.machine());
    record_.gpu = gpu.name;
    record_.calibrated = gpu.calibrated;
    record_.stream = launch.channel;
    record_.grid = launch.grid;
    record_.block = launch.block;
    record_.registers = launch.registers;
    capture_ = std::make_shared<LaunchCapture>(launch, queued_.submission);
    if (is_timed_) timed_ = std::make_unique<perf::TimedLaunch>(device_.model_, launch);
  }

  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    watchers.push_back(results_);
    if (capture_ != nullptr) watchers.push_back(capture_);
    if (timed_ != nullptr) timed_->watch(cluster, watchers);
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    std::optional<hooks::Demand> demand;
    if (timed_ != nullptr) {
      demand = timed_->finish(ending);
      note_cost();
    }
    if (capture_ != nullptr) {
      capture_->complete(record_, journal_.store());
      journal_.sink().put(record_);
      journal_.with_origins([&](records::Origins& origins) { origins.note_launch(record_); });
      device_.read_backs_.note_outputs(record_);
    }
    results_->launch_finished(record_.kernel);
    return demand;
  }

 private:
  void note_cost() {
    const records::LaunchCost cost = perf::cost_of(timed_->model(), timed_->prediction());
    record_.complete = timed_->model().is_complete();
    record_.nanoseconds = cost.nanoseconds;
    record_.instructions = cost.instructions;
    record_.sectors = cost.sectors;
    record_.wavefronts = cost.wavefronts;
  }

  CapturedDevice& device_;
  Journal& journal_;
  Queued queued_;
  records::CapturedLaunch record_;
  bool is_selected_ = false, is_timed_ = false;
  std::shared_ptr<ResultCapture> results_;
  std::shared_ptr<LaunchCapture> capture_;
  std::unique_ptr<perf::TimedLaunch> timed_;
};

// In a pass that is about one element. The other launches run in turn too, or their atomics would land in another
// order than in the first pass.
class CapturedDevice::FocusedLaunch final : public hooks::LaunchWatcher {
 public:
  FocusedLaunch(Process& process, const hooks::LaunchFacts& facts)
      : process_(process),
        queued_(queue_launch(process.journal, facts)),
        is_the_one_(process.selector.next(facts.kernel.name) == process.settings.focus.launch) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  void start(const hooks::LaunchInfo& launch) override {
    if (!is_the_one_) return;
    const records::Focus& focus = process_.settings.focus;
    const std::optional<u64> block =
        process_.settings.pass == Pass::kFollow ? std::optional(focus.block) : std::nullopt;
    follower_ = std::make_shared<Follower>(launch, queued_.submission, focus.address, block);
  }

  void watch(u64 /*cluster*/, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    if (follower_ != nullptr) watchers.push_back(follower_);
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& /*ending*/) override {
    if (follower_ == nullptr) return std::nullopt;
    if (const std::optional<records::Trail> trail = follower_->take_trail()) process_.journal.sink().put(*trail);
    return std::nullopt;
  }

 private:
  Process& process_;
  Queued queued_;
  bool is_the_one_;
  std::shared_ptr<Follower> follower_;
};

class CapturedDevice::Transfer final : public hooks::TransferWatcher {
 public:
  Transfer(CapturedDevice& device, const hooks::Operation& operation)
      : journal_(device.process_.journal),
        read_backs_(device.read_backs_),
        operation_(operation),
        queued_(journal_.queue()) {}

  hooks::Sight sight() const override { return hooks::Sight::kInTurn; }

  void fetched(const hooks::Entry& /*entry*/) override {
    results_ = std::make_unique<ResultCapture>(journal_, queued_);
  }

  void copied(u64 to, u64 from, u64 bytes) override {
    results_->copied(to, from, bytes);
    read_backs_.note_copy(to, from, bytes);
  }

  void copy_booked(const hooks::CopyRun& /*copy*/, const hooks::Booking& /*booking*/) override {
    results_->copy_finished();
  }

  // What a stand-in reads may reach the host through it, unseen.
  void stand_in_reached(const hooks::Lines& lines) override {
    results_->stand_in_reached(lines);
    if (lines.written) return;
    const u64 last = lines.address + (lines.count - 1) * lines.pitch, first = std::min(lines.address, last);
    read_backs_.note_copy(0, first, std::max(lines.address, last) + lines.bytes - first);
  }

  void stand_in_booked(bool /*is_complete*/, const hooks::Booking& /*booking*/) override {
    results_->stand_in_finished(operation_.stand_in);
  }

  void released(u64 semaphore, u64 value) override {
    if (operation_.kind == hooks::Operation::Kind::kSemaphores) note_stored(journal_, queued_, semaphore, value);
  }

 private:
  Journal& journal_;
  ReadBacks& read_backs_;
  hooks::Operation operation_;
  Queued queued_;
  std::unique_ptr<ResultCapture> results_;  // Of the entry that is running.
};

bool CapturedDevice::is_focused() const {
  return process_.settings.pass == Pass::kLocate || process_.settings.pass == Pass::kFollow;
}

std::unique_ptr<hooks::LaunchWatcher> CapturedDevice::watch_launch(const hooks::Operation& /*operation*/,
                                                                   const hooks::LaunchFacts& facts) {
  if (is_focused()) return std::make_unique<FocusedLaunch>(process_, facts);
  return std::make_unique<Launch>(*this, facts);
}

std::unique_ptr<hooks::TransferWatcher> CapturedDevice::watch_transfer(const hooks::Operation& operation) {
  if (is_focused()) return nullptr;
  return std::make_unique<Transfer>(*this, operation);
}

}  // namespace wg::capture
