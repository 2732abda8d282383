#include "instruments/trace/host_tracer.h"

#include <map>
#include <mutex>
#include <utility>

#include "code/binary/image.h"
#include "instruments/trace/log.h"
#include "records/packing.h"
#include "records/settings.h"
#include "support/text.h"

namespace wg::trace {
namespace {

using hooks::Nanoseconds;
using Kind = records::Span::Kind;

// Less would only fill the timeline with the gaps between calls.
constexpr Nanoseconds kShortestComputation = 5'000;

thread_local Nanoseconds call_start = 0;

class HostTracer final : public hooks::HostObserver {
 public:
  void computed(Nanoseconds from, Nanoseconds to) override {
    if (to - from >= kShortestComputation) log({Kind::kComputation, "host code", from, to, thread_lane()});
  }

  void call_started(Nanoseconds now) override { call_start = now; }

  // A program that polls makes the same call, at no modelled cost, any number of times.
  void call_ended(std::string_view name, Nanoseconds now) override {
    thread_local const char* latest_free_call = nullptr;
    if (std::exchange(latest_free_call, now == call_start ? name.data() : nullptr) == name.data() && now == call_start)
      return;
    log({Kind::kCall, std::string(name), call_start, now, thread_lane()});
  }

  void spent(hooks::HostCost cost, std::string_view subject, Nanoseconds from, Nanoseconds to) override {
    const Kind kind = cost == hooks::HostCost::kJit    ? Kind::kJit
                      : cost == hooks::HostCost::kLoad ? Kind::kLoad
                                                       : Kind::kStaging;
    log({kind, std::string(subject), from, to, thread_lane()});
  }

  // The simulator may have finished work that, in simulated time, is still running.
  void timed(u64 start, u64 end, bool both_reached, Nanoseconds now) override {
    const std::optional<Release> first = release_of(start), second = release_of(end);
    if (!both_reached || (second && second->time > now)) log({Kind::kEarlyReading, {}, now, now, thread_lane()});
    if (!both_reached || !first || !second || second->time < first->time) return;
    log({Kind::kWindow,
         {},
         first->time,
         second->time,
         second->channel,
         second->context,
         second->device,
         first->submitted,
         second->submitted});
  }

  void registered(std::string_view kernel, u64 stub) override {
    const std::scoped_lock lock(mutex_);
    if (explains_) stubs_.try_emplace(std::string(kernel), stub);
  }

  void chose(std::span<const binary::Image> images, const binary::Image& chosen, std::string_view origin,
             std::string_view cubin) override {
    if (!explains_) return;
    Origin made{.file = std::string(origin)};
    for (const binary::Image& image : images) {
      const bool is_ptx = image.kind == binary::ImageKind::kPtx,
                 is_compressed = image.compression != binary::Compression::kNone;
      made.images.push_back({image.name(), is_ptx, is_compressed, false, &image == &chosen, image.stored.size(),
                             is_compressed ? image.unpacked_size : image.stored.size()});
      made.targets.push_back({.kind = image.kind, .target = image.target, .toolkit = image.toolkit});
      if (is_ptx && (made.ptx.empty() || &image == &chosen)) made.ptx = records::keep_blob(image.unpack());
    }
    const std::scoped_lock lock(mutex_);
    origins_[std::hash<std::string_view>{}(cubin)] = std::move(made);
  }

  void tell(std::string_view kernel, std::string_view cubin, records::LaunchStory& story) {
    const std::scoped_lock lock(mutex_);
    if (const auto stub = stubs_.find(std::string(kernel)); stub != stubs_.end()) story.stub = stub->second;
    const auto origin = origins_.find(std::hash<std::string_view>{}(cubin));
    if (origin == origins_.end()) return;
    story.origin = origin->second.file;
    story.images = origin->second.images;
    story.ptx = origin->second.ptx;
    for (size_t i = 0; i < story.images.size(); ++i) story.images[i].runs = origin->second.targets[i].runs_on(story.sm);
  }

 private:
  struct Origin {
    std::string file, ptx;
    std::vector<records::ImageNote> images;
    std::vector<binary::Image> targets;  // Without their bytes.
  };

  bool explains_ = environment(records::kInstrumentVariable) == "explain";
  std::mutex mutex_;
  std::map<std::string, u64> stubs_;
  std::map<size_t, Origin> origins_;  // By the hash of the cubin.
};

HostTracer& instance() {
  static HostTracer& tracer = *new HostTracer;
  return tracer;
}

}  // namespace

hooks::HostObserver& host_tracer() { return instance(); }

void tell_origin(std::string_view kernel, std::string_view cubin, records::LaunchStory& story) {
  instance().tell(kernel, cubin, story);
}

}  // namespace wg::trace
