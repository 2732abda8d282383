#include "instruments/trace/traced_device.h"

#include "code/binary/cubin.h"
#include "machine/hooks/parent_watcher.h"

namespace wg::trace {
namespace {

using hooks::Booking;
using hooks::Nanoseconds;
using Kind = records::Span::Kind;

records::Span span_of(Kind kind, std::string_view name, const Lane& lane, Nanoseconds submitted,
                      const Booking& booking) {
  return {.kind = kind,
          .name = std::string(name),
          .start = booking.start,
          .end = booking.end,
          .lane = lane.channel,
          .context = lane.context,
          .device = lane.device,
          .submitted = submitted,
          .ready = booking.ready,
          .alone = booking.alone};
}

class TracedTransfer final : public hooks::TransferWatcher {
 public:
  TracedTransfer(Log& log, const Lane& lane, std::string_view stand_in) : log_(log), lane_(lane), stand_in_(stand_in) {}

  hooks::Sight sight() const override { return hooks::Sight::kEnds; }

  void fetched(const hooks::Entry& entry) override { submitted_ = entry.submitted; }

  void copy_booked(const hooks::CopyRun& copy, const Booking& booking) override {
    Kind kind = Kind::kCopyWithin;
    if (copy.link == hooks::Link::kHostToDevice) kind = Kind::kCopyIn;
    if (copy.link == hooks::Link::kDeviceToHost) kind = Kind::kCopyOut;
    const std::string_view name = copy.pageable ? "pageable copy" : "copy";
    records::Span span = span_of(kind, copy.from == 0 ? "fill" : name, lane_, submitted_, booking);
    span.amount = copy.bytes;
    log_.add(span);
  }

  void stand_in_booked(bool /*is_complete*/, const Booking& booking) override {
    log_.add(span_of(Kind::kStandIn, stand_in_, lane_, submitted_, booking));
  }

 private:
  Log& log_;
  Lane lane_;
  std::string_view stand_in_;
  Nanoseconds submitted_ = 0;
};

class TracedLaunch final : public hooks::LaunchWatcher, hooks::ParentWatcher {
 public:
  // With no `model`, the device's clock samples it. `cubin` is a blob, if the kernel has source lines.
  TracedLaunch(Log& log, const Lane& lane, perf::CycleModel* model, std::string cubin, std::unique_ptr<Story> story)
      : log_(log), lane_(lane), model_(model), cubin_(std::move(cubin)), story_(std::move(story)) {}

  hooks::Sight sight() const override { return model_ != nullptr ? hooks::Sight::kInTurn : hooks::Sight::kEnds; }

  bool gives_time() const override { return model_ != nullptr; }

  void fetched(const hooks::Entry& entry) override { entry_ = entry; }

  void allow_threads(u32 count) override { threads_ = count; }

  void start(const hooks::LaunchInfo& launch) override {
    launch_ = &launch;
    if (model_ != nullptr) timed_ = std::make_unique<perf::TimedLaunch>(*model_, launch, threads_);
    if (story_ != nullptr) story_->start(launch, entry_);
  }

  void watch(u64 cluster, Dim3 /*first_block*/, hooks::ClusterWatchers& watchers) override {
    if (timed_ != nullptr) timed_->watch(cluster, watchers);
    if (story_ != nullptr && cluster == 0) watchers.push_back(story_->first_load());
  }

  std::optional<hooks::Demand> finish(const hooks::LaunchEnding& ending) override {
    if (timed_ == nullptr) return std::nullopt;
    const hooks::Demand demand = timed_->finish(ending);
    if (story_ != nullptr) story_->predicted(*timed_);
    return demand;
  }

  void booked(const Booking& booking) override {
    records::Span span = span_of(Kind::kKernel, launch_->kernel, lane_, entry_.submitted, booking);
    span.amount = launch_->grid.count();
    span.cubin = cubin_;
    log_.add(span);
    if (story_ != nullptr) story_->booked(booking);
  }

  void released(u64 semaphore, u64 value) override {
    if (story_ != nullptr) story_->released(semaphore, value);
  }

  hooks::ParentWatcher* as_parent() override { return this; }
  std::unique_ptr<hooks::LaunchWatcher> watch_child(const hooks::Child& /*child*/,
                                                    const hooks::LaunchFacts& /*facts*/) override {
    return std::make_unique<TracedLaunch>(log_, lane_, model_, cubin_, nullptr);
  }
  std::unique_ptr<hooks::TransferWatcher> watch_child_transfer(const hooks::Child& /*child*/) override {
    return std::make_unique<TracedTransfer>(log_, lane_, "");
  }

 private:
  Log& log_;
  Lane lane_;
  perf::CycleModel* model_;
  std::string cubin_;
  std::unique_ptr<Story> story_;
  hooks::Entry entry_;
  u32 threads_ = 1;
  const hooks::LaunchInfo* launch_ = nullptr;
  std::unique_ptr<perf::TimedLaunch> timed_;
};

}  // namespace

TracedDevice::TracedDevice(Log& log, Narrator* narrator, const gpus::Gpu& gpu, Lane own, bool cold)
    : log_(log), narrator_(narrator), own_(own), model_(gpu, cold) {
  log_.sink().put(perf::note_on(model_.machine()));
}

// Every launch before the story's is timed, so that it finds the caches as they would be.
std::unique_ptr<hooks::LaunchWatcher> TracedDevice::watch_launch(const hooks::Operation& operation,
                                                                 const hooks::LaunchFacts& facts) {
  const bool is_timed = narrator_ == nullptr || !narrator_->has_chosen();
  std::unique_ptr<Story> story =
      narrator_ == nullptr ? nullptr : narrator_->choose(facts, model_.machine().gpu.sm, own_.context, own_.device);
  std::string blob = facts.module.has_lines ? log_.sink().keep_cubin(facts.module.id, facts.module.cubin) : "";
  return std::make_unique<TracedLaunch>(log_, lane_of(operation.channel), is_timed ? &model_ : nullptr, std::move(blob),
                                        std::move(story));
}

std::unique_ptr<hooks::TransferWatcher> TracedDevice::watch_transfer(const hooks::Operation& operation) {
  return std::make_unique<TracedTransfer>(log_, lane_of(operation.channel), operation.stand_in);
}

void TracedDevice::fetched(u32 channel, const hooks::Entry& entry) {
  Stream& stream = streams_[channel];
  stream.submitted = entry.submitted;
  stream.now = std::max(stream.now, entry.submitted);
}

void TracedDevice::released(u32 channel, u64 semaphore, Nanoseconds time) {
  Stream& stream = streams_[channel];
  stream.now = time;
  log_.note_release(semaphore, {own_.context, own_.device, channel, stream.submitted, time});
}

void TracedDevice::acquired(u32 channel, u64 semaphore, Nanoseconds time) {
  Stream& stream = streams_[channel];
  const Nanoseconds before = std::exchange(stream.now, time);
  if (time <= before) return;
  records::Span wait =
      span_of(Kind::kWait, {}, lane_of(channel), stream.submitted, {.ready = before, .start = before, .end = time});
  const std::optional<Release> release = log_.release_of(semaphore);
  if (release && release->time == time && release->context == own_.context) wait.amount = release->channel;
  log_.add(wait);
}

}  // namespace wg::trace
