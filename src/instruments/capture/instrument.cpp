#include "instruments/capture/instrument.h"

#include "instruments/capture/follower.h"
#include "instruments/capture/result_capture.h"
#include "instruments/perf/metrics.h"
#include "instruments/perf/timed_device.h"
#include "records/packing.h"
#include "records/spool.h"

namespace wg::capture {
namespace {

using hooks::Nanoseconds;

// True once for each kernel of the process.
bool is_first_launch(const std::string& kernel) {
  static auto* const seen = new std::pair<std::mutex, std::set<std::string>>;
  const std::scoped_lock lock(seen->first);
  return seen->second.insert(kernel).second;
}

// For what the device calls under its lock, where nothing would catch a failure.
template <class Work>
void or_stop(Work work) {
  try {
    work();
  } catch (const Failure& failure) {
    records::stop_process(failure.diagnostic());
  }
}

// Only the first pass runs the cycle model.
class Capturer : public perf::TimedDevice {
 public:
  Capturer(const gpus::Gpu& gpu, u32 ordinal) : TimedDevice(gpu, ordinal) {
    const std::string focus = environment(records::kFocusVariable).value_or("");
    for (const std::string_view number : split(focus, ' ')) focus_.push_back(parse_unsigned(number).value_or(0));
    if (focus_.empty()) results_.emplace();
  }

 private:
  struct Watched {
    std::unique_ptr<LaunchWatcher> watcher;
    records::CapturedLaunch record;
  };
  struct Written {
    u64 end = 0, launch = 0;
  };

  bool selects(const hooks::LaunchInfo& launch) override { return is_first_pass_ && watched_.contains(launch.id); }

  LaunchWatcher* watcher_of(const hooks::LaunchInfo& launch) {
    if (std::exchange(latest_id_, launch.id) != launch.id) {
      const auto found = watched_.find(launch.id);
      latest_watcher_ = found == watched_.end() ? nullptr : found->second.watcher.get();
    }
    return latest_watcher_;
  }

  void launch_started(const hooks::LaunchInfo& launch) override {
    Submission submission = Journal::of_process().claim(launch.constants.data());
    if (results_) results_->launch_started(launch);
    const std::optional<u64> number = perf::select_launch(launch.kernel);
    if (!number || (focus_.size() >= 2 && focus_[0] != *number)) return;
    Watched& watched = watched_[launch.id];
    watched.record = {.kernel = std::string(launch.kernel),
                      .gpu = machine().note().name,
                      .calibrated = machine().note().calibrated,
                      .number = *number,
                      .stream = launch.channel,
                      .grid = launch.grid,
                      .block = launch.block,
                      .registers = launch.registers};
    if (focus_.size() >= 2) {
      const std::optional<u64> block = focus_.size() > 2 ? std::optional(focus_[2]) : std::nullopt;
      watched.watcher = std::make_unique<Follower>(launch, std::move(submission), focus_[1], block);
    } else {
      watched.watcher = std::make_unique<LaunchCapture>(launch, std::move(submission));
    }
    TimedDevice::launch_started(launch);
  }

  void before(const hooks::Dispatch& dispatch) override {
    if (results_) results_->before(dispatch);
    LaunchWatcher* watcher = watcher_of(dispatch.launch());
    if (watcher == nullptr) return;
    watcher->before(dispatch);
    if (is_first_pass_) TimedDevice::before(dispatch);
  }

  void after(const hooks::Dispatch& dispatch) override {
    if (focus_.size() > 2 && latest_watcher_ != nullptr) latest_watcher_->after(dispatch);
  }

  void reached(const hooks::LaunchInfo& launch, Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address,
               u32 bytes) override {
    if (LaunchWatcher* watcher = watcher_of(launch)) watcher->reached(block, thread, kind, address, bytes);
    if (results_) results_->reached(launch, kind, address, bytes);
    TimedDevice::reached(launch, block, thread, kind, address, bytes);
  }

  void predicted(const perf::LaunchModel& model, const perf::Prediction& prediction) override {
    records::CapturedLaunch& record = watched_.at(model.launch().id).record;
    const records::LaunchCost cost = perf::cost_of(model, prediction);
    record.complete = model.is_complete();
    record.nanoseconds = cost.nanoseconds;
    record.instructions = cost.instructions;
    record.sectors = cost.sectors;
    record.wavefronts = cost.wavefronts;
    if (!is_first_launch(record.kernel)) return;
    std::error_code error;
    record.cubin = records::keep_cubin(model.launch().cubin);
    record.executable = std::filesystem::read_symlink("/proc/self/exe", error);
  }

  void launch_finished(const hooks::LaunchInfo& launch) override {
    latest_id_ = 0;
    or_stop([&] {
      TimedDevice::launch_finished(launch);
      const auto node = watched_.extract(launch.id);
      if (!node.empty()) node.mapped().watcher->finish(node.mapped().record);
      if (results_) results_->launch_finished(launch, node.empty() ? nullptr : &node.mapped().record);
      if (node.empty()) return;
      const Watched& watched = node.mapped();
      for (const records::BufferUse& buffer : watched.record.buffers) {
        if (!buffer.is_output()) continue;
        unread_[buffer.address + buffer.written_begin] = {buffer.address + buffer.written_end, watched.record.number};
        longest_written_ = std::max(longest_written_, buffer.written_end - buffer.written_begin);
      }
    });
  }

  void copied(u32 channel, u64 to, u64 from, u64 bytes) override {
    if (results_) results_->copied(channel, to, from, bytes);
    note_read_back(to, from, bytes);
  }

  void copy_booked(Nanoseconds /*ready*/, const hooks::CopyRun& copy, const perf::Booking& /*booking*/) override {
    if (results_) or_stop([&] { results_->copy_finished(copy.channel); });
  }

  void stand_in_booked(Nanoseconds /*ready*/, const hooks::StandIn& stand_in, u32 channel,
                       const perf::Booking& /*booking*/) override {
    if (results_) or_stop([&] { results_->stand_in_finished(channel, stand_in.name); });
  }

  void released(u32 channel, u64 semaphore, u64 value, Nanoseconds /*time*/) override {
    if (results_) return results_->released(channel, semaphore, value);
    Journal::of_process().released(channel, semaphore, value);
  }

  // A launch whose result the program never fetches may be a warm-up.
  void note_read_back(u64 to, u64 from, u64 bytes) {
    auto entry = unread_.lower_bound(from - std::min(from, longest_written_));
    while (from != 0 && entry != unread_.end() && entry->first < from + bytes) {
      const bool is_read = from < entry->second.end;
      if (is_read) records::append_packed(records::Topic::kReadBack, entry->second.launch);
      entry = is_read ? unread_.erase(entry) : std::next(entry);
    }
    for (entry = unread_.lower_bound(to); to != 0 && entry != unread_.end() && entry->first < to + bytes;)
      entry = entry->second.end <= to + bytes ? unread_.erase(entry) : std::next(entry);
  }

  // What a stand-in reads may reach the host through it, unseen.
  void stand_in_reached(u32 channel, const hooks::Lines& lines) override {
    const u64 last = lines.address + (lines.count - 1) * lines.pitch, first = std::min(lines.address, last);
    if (results_) results_->stand_in_reached(channel, lines);
    if (!lines.written) note_read_back(0, first, std::max(lines.address, last) + lines.bytes - first);
  }

  bool is_first_pass_ = environment(records::kPassVariable) == records::kOutputsPass;
  std::vector<u64> focus_;
  std::optional<ResultCapture> results_;  // Unless the pass is about one element.
  std::map<u64, Watched> watched_;
  u64 latest_id_ = 0;
  LaunchWatcher* latest_watcher_ = nullptr;
  std::map<u64, Written> unread_;  // By the first byte written.
  u64 longest_written_ = 0;
};

// The second schedule: warps run alone and in short turns, and blocks start in another order.
class Reorderer final : public Capturer, public hooks::Schedule {
 public:
  using Capturer::Capturer;

  u32 group_size(u32 /*registers_per_thread*/) const override { return 1; }
  u32 quantum() const override { return 251; }
  // Each wave goes backwards. A block may wait for an earlier one, so none starts before the waves ahead of its own.
  u64 cluster_at(u64 turn, u64 clusters, u64 resident) const override {
    const u64 first = round_down(turn, resident);
    return std::min(first + resident, clusters) - 1 - (turn - first);
  }
};

}  // namespace

std::unique_ptr<device::Instrument> make_instrument(const gpus::Gpu& gpu, u32 ordinal) {
  if (environment(records::kPassVariable) != records::kSchedulePass) return std::make_unique<Capturer>(gpu, ordinal);
  return std::make_unique<Reorderer>(gpu, ordinal);
}

}  // namespace wg::capture
