#include "instruments/trace/tracer.h"

#include "instruments/trace/traced_device.h"
#include "machine/hooks/host_thread.h"

namespace wg::trace {
namespace {

using hooks::host_thread;
using hooks::Nanoseconds;
using Kind = records::Span::Kind;

// Less would only fill the timeline with the gaps between calls.
constexpr Nanoseconds kShortestComputation = 5'000;

Kind kind_of(hooks::HostCost cost) {
  if (cost == hooks::HostCost::kJit) return Kind::kJit;
  return cost == hooks::HostCost::kLoad ? Kind::kLoad : Kind::kStaging;
}

class Tracer final : public hooks::Instrument {
 public:
  Tracer(records::Sink& sink, bool cold, std::unique_ptr<Narrator> narrator)
      : log_(sink), cold_(cold), narrator_(std::move(narrator)) {}

  hooks::Needs needs() const override { return {.host_time = true}; }

  std::unique_ptr<hooks::DeviceWatcher> watch_device(const gpus::Gpu& gpu, u32 ordinal) override {
    return std::make_unique<TracedDevice>(log_, narrator_.get(), gpu, Lane{.context = contexts_++, .device = ordinal},
                                          cold_);
  }

  void registered_kernel(std::string_view kernel, u64 stub) override {
    if (narrator_ != nullptr) narrator_->note_stub(kernel, stub);
  }

  void chose(std::span<const binary::Image> images, const binary::Image& chosen, std::string_view origin,
             std::string_view cubin) override {
    if (narrator_ != nullptr) narrator_->note_origin(images, chosen, origin, cubin);
  }

  void computed(Nanoseconds from, Nanoseconds to) override {
    if (to - from >= kShortestComputation) log_.add({Kind::kComputation, "host code", from, to, host_thread()});
  }

  // A program that polls makes the same call, at no modelled cost, any number of times.
  void called(std::string_view name, Nanoseconds from, Nanoseconds to) override {
    thread_local const char* free_call_before = nullptr;
    const bool is_free = from == to, is_repeat = is_free && name.data() == free_call_before;
    free_call_before = is_free ? name.data() : nullptr;
    if (!is_repeat) log_.add({Kind::kCall, std::string(name), from, to, host_thread()});
  }

  void annotated(std::string_view name, u32 thread, Nanoseconds from, Nanoseconds to) override {
    log_.add({Kind::kRange, std::string(name), from, to, thread});
  }

  void spent(hooks::HostCost cost, std::string_view subject, Nanoseconds from, Nanoseconds to) override {
    log_.add({kind_of(cost), std::string(subject), from, to, host_thread()});
  }

  // The simulator may have finished work that, in simulated time, is still running.
  void timed(u64 start, u64 end, bool both_reached, Nanoseconds now) override {
    const std::optional<Release> first = log_.release_of(start), second = log_.release_of(end);
    if (!both_reached || (second && second->time > now)) log_.add({Kind::kEarlyReading, {}, now, now, host_thread()});
    if (!both_reached || !first || !second || second->time < first->time) return;
    log_.add({.kind = Kind::kWindow,
              .start = first->time,
              .end = second->time,
              .lane = second->channel,
              .context = second->context,
              .device = second->device,
              .submitted = first->submitted,
              .ready = second->submitted});
  }

 private:
  Log log_;
  bool cold_;
  std::unique_ptr<Narrator> narrator_;
  u32 contexts_ = 0;
};

}  // namespace

std::unique_ptr<hooks::Instrument> make_tracer(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Tracer>(sink, settings.cold, nullptr);
}

std::unique_ptr<hooks::Instrument> make_explainer(const records::InstrumentSettings& settings, records::Sink& sink) {
  return std::make_unique<Tracer>(sink, settings.cold, std::make_unique<Narrator>(settings.selection, sink));
}

}  // namespace wg::trace
