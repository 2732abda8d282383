#include "in_program/api/cupti/meanings.h"

#include "in_program/api/cupti/buffers.h"
#include "in_program/api/cupti/subscriber.h"
#include "machine/driver/host.h"

namespace wg::api::cupti {
namespace {

constexpr u32 kNone = CUPTI_SYNCHRONIZATION_INVALID_VALUE;

std::string_view action_of(std::string_view symbol) {
  symbol.remove_prefix(std::min(symbol.find_first_not_of("_cuda"), symbol.size()));
  return symbol.substr(0, symbol.find("_v"));
}

// Which of its arguments are a stream and an event.
struct WaitingCall {
  std::string_view action;
  CUpti_ActivitySynchronizationType type;
  std::optional<size_t> stream, event;
};

constexpr auto kWaits = std::to_array<WaitingCall>({
    {"EventSynchronize", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, {}, 0},
    {"EventQuery", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE, {}, 0},
    {"StreamWaitEvent", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_WAIT_EVENT, 0, 1},
    {"StreamSynchronize", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, 0},
    {"StreamQuery", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_STREAM_SYNCHRONIZE, 0},
    {"DeviceSynchronize", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE},
    {"CtxSynchronize", CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE},
});

// By event: the correlation of its latest record.
std::map<const void*, u32>& recordings() {
  static auto* const all = new std::map<const void*, u32>;
  return *all;
}

CUcontext handle_of(const driver::Context* context) {
  return context == nullptr ? nullptr : static_cast<CUcontext>(context->handle);
}

}  // namespace

void tell_of_resource(CUpti_CallbackIdResource event, CUcontext context, CUstream stream) {
  const CUpti_ResourceData details{context, {stream}};
  if (context != nullptr) call_back(CUPTI_CB_DOMAIN_RESOURCE, event, &details);
}

CallMeaning::CallMeaning(std::string_view symbol, const CallFacts& facts)
    : action_(action_of(symbol)), per_thread_stream_(facts.per_thread_stream) {
  if (facts.pack != nullptr) facts.pack(facts.arguments, arguments_.data());
}

void CallMeaning::before() const {
  const bool ends_stream = action_ == "StreamDestroy";
  if (!ends_stream && action_ != "DeviceReset" && action_ != "CtxDestroy") return;
  std::unique_lock lock(driver::driver_mutex());
  const std::shared_ptr<driver::Stream> stream =
      ends_stream ? simulator().streams.find(argument<CUstream>(0)) : nullptr;
  const CUcontext context = handle_of(!ends_stream        ? find_context(argument<CUcontext>(0))
                                      : stream != nullptr ? &stream->context()
                                                          : nullptr);
  lock.unlock();
  if (ends_stream) return tell_of_resource(CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING, context, argument<CUstream>(0));
  tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING, context);
}

void CallMeaning::after(int status, u32 correlation, const Span& span) const {
  if (status != 0) return;
  if (action_.starts_with("StreamCreate")) {
    const CUstream handle = *argument<CUstream*>(0);
    std::unique_lock lock(driver::driver_mutex());
    driver::Stream* stream = simulator().streams.find(handle).get();
    if (stream == nullptr) return;
    record_stream(*stream, correlation);
    const CUcontext context = handle_of(&stream->context());
    lock.unlock();
    tell_of_resource(CUPTI_CBID_RESOURCE_STREAM_CREATED, context, handle);
  } else if (action_.starts_with("EventRecord") && is_enabled(CUPTI_ACTIVITY_KIND_CUDA_EVENT)) {
    const std::scoped_lock lock(driver::driver_mutex());
    const auto stream = find_stream(find_context(nullptr), argument<CUstream>(1), per_thread_stream_);
    if (stream == nullptr) return;
    add(CUpti_ActivityCudaEvent2{.kind = CUPTI_ACTIVITY_KIND_CUDA_EVENT,
                                 .correlationId = correlation,
                                 .contextId = context_id(stream->context()),
                                 .streamId = stream_id(stream->id()),
                                 .eventId = object_id(argument<void*>(0)),
                                 .deviceId = stream->context().ordinal(),
                                 .cudaEventSyncId = recordings()[argument<void*>(0)] = correlation});
  } else {
    after_wait(correlation, span);
  }
}

void CallMeaning::after_wait(u32 correlation, const Span& span) const {
  const WaitingCall* wait = std::ranges::find(kWaits, action_, &WaitingCall::action);
  if (wait == kWaits.end()) return;
  std::unique_lock lock(driver::driver_mutex());
  const driver::Context* context = find_context(nullptr);
  const CUstream handle = wait->stream ? argument<CUstream>(*wait->stream) : nullptr;
  const void* event = wait->event ? argument<void*>(*wait->event) : nullptr;
  u32 stream_number = kNone;
  if (const auto stream = wait->stream ? find_stream(context, handle, per_thread_stream_) : nullptr) {
    context = &stream->context();
    stream_number = stream_id(stream->id());
  }
  if (context == nullptr) return;
  if (is_enabled(CUPTI_ACTIVITY_KIND_SYNCHRONIZATION)) {
    add(CUpti_ActivitySynchronization2{.kind = CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                                       .type = wait->type,
                                       .start = span.start,
                                       .end = span.end,
                                       .correlationId = correlation,
                                       .contextId = context_id(*context),
                                       .streamId = stream_number,
                                       .cudaEventId = event != nullptr ? object_id(event) : kNone,
                                       .cudaEventSyncId = event != nullptr ? recordings()[event] : ~u64{0}});
  }
  const CUpti_SynchronizeData details{handle_of(context), handle};
  lock.unlock();
  if (event != nullptr) return;
  call_back(CUPTI_CB_DOMAIN_SYNCHRONIZE,
            wait->stream ? CUPTI_CBID_SYNCHRONIZE_STREAM_SYNCHRONIZED : CUPTI_CBID_SYNCHRONIZE_CONTEXT_SYNCHRONIZED,
            &details);
}

CUpti_CallbackData CallMeaning::details() const {
  const std::scoped_lock lock(driver::driver_mutex());
  const driver::Context* context = find_context(nullptr);
  CUpti_CallbackData details{.functionParams = arguments_.data(),
                             .context = handle_of(context),
                             .contextUid = context != nullptr ? context_id(*context) : 0};
  if (!action_.starts_with("Launch")) return details;
  const void* handle = argument<void*>(action_.starts_with("LaunchKernelEx") ? 1 : 0);
  if (const auto kernel = simulator().kernels.find(handle)) details.symbolName = kept_name(kernel->name);
  return details;
}

u32 CallMeaning::graph() const { return action_ == "GraphLaunch" ? object_id(argument<void*>(0)) : 0; }

}  // namespace wg::api::cupti
