// Turns kinds of activity on and off, and hands their records over.
#include <mutex>

#include "in_program/api/cupti/buffers.h"
#include "in_program/api/cupti/calls.h"
#include "in_program/api/cupti/clock.h"
#include "in_program/api/cupti/objects.h"
#include "in_program/api/cupti/subscriber.h"
#include "machine/driver/host.h"

namespace wg::api::cupti {
namespace {

// The card's library has dropped these counters and samples.
constexpr std::array kLegacyKinds{
    CUPTI_ACTIVITY_KIND_EVENT,
    CUPTI_ACTIVITY_KIND_METRIC,
    CUPTI_ACTIVITY_KIND_SOURCE_LOCATOR,
    CUPTI_ACTIVITY_KIND_GLOBAL_ACCESS,
    CUPTI_ACTIVITY_KIND_BRANCH,
    CUPTI_ACTIVITY_KIND_EVENT_INSTANCE,
    CUPTI_ACTIVITY_KIND_METRIC_INSTANCE,
    CUPTI_ACTIVITY_KIND_INSTRUCTION_EXECUTION,
    CUPTI_ACTIVITY_KIND_SHARED_ACCESS,
    CUPTI_ACTIVITY_KIND_PC_SAMPLING,
    CUPTI_ACTIVITY_KIND_PC_SAMPLING_RECORD_INFO,
    CUPTI_ACTIVITY_KIND_INSTRUCTION_CORRELATION,
    CUPTI_ACTIVITY_KIND_INSTANTANEOUS_EVENT,
    CUPTI_ACTIVITY_KIND_INSTANTANEOUS_EVENT_INSTANCE,
    CUPTI_ACTIVITY_KIND_INSTANTANEOUS_METRIC,
    CUPTI_ACTIVITY_KIND_INSTANTANEOUS_METRIC_INSTANCE,
};

// These have no records: the profiler's own costs are not modelled, and NVTX reports only to a library that it is told
// of.
constexpr std::array kSilentKinds{CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_NAME, CUPTI_ACTIVITY_KIND_MARKER,
                                  CUPTI_ACTIVITY_KIND_MARKER_DATA};

void switch_kind(CUpti_ActivityKind kind, bool enabled) {
  set_enabled(kind, enabled);
  if (kind == CUPTI_ACTIVITY_KIND_RUNTIME) set_recorded(CUPTI_CB_DOMAIN_RUNTIME_API, std::nullopt, enabled);
  if (kind == CUPTI_ACTIVITY_KIND_DRIVER) set_recorded(CUPTI_CB_DOMAIN_DRIVER_API, std::nullopt, enabled);
}

// They tune buffers that only a card needs, so they are kept and change nothing.
struct Attribute {
  size_t bytes;  // 0 for one that has been dropped.
  u64 value;
};

Attribute& attribute_at(CUpti_ActivityAttribute number, const size_t* size, const void* value) {
  static std::array<Attribute, 11> attributes{
      {{8, 3'200'000}, {8, 8 * kMiB}, {8, 250}, {}, {}, {1, 0}, {8, 3}, {}, {1, 0}, {1, 1}, {8, 16 * kMiB}}};
  demand(static_cast<u32>(number) < attributes.size() && size != nullptr && value != nullptr);
  Attribute& attribute = attributes[number];
  demand(attribute.bytes != 0, CUPTI_ERROR_NOT_SUPPORTED);
  demand(*size >= attribute.bytes, CUPTI_ERROR_PARAMETER_SIZE_NOT_SUFFICIENT);
  return attribute;
}

// For an option that would add fields or records.
void refuse_option(u8 enable) { demand(enable == 0, CUPTI_ERROR_NOT_SUPPORTED); }

}  // namespace

WG_CUPTI(cuptiActivityEnable, CUpti_ActivityKind kind) {
  demand(kind != CUPTI_ACTIVITY_KIND_INVALID, CUPTI_ERROR_NOT_COMPATIBLE);
  demand(std::ranges::count(kLegacyKinds, kind) == 0, CUPTI_ERROR_LEGACY_PROFILER_NOT_SUPPORTED);
  demand(kind != CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER, CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED);
  demand(!(kind == CUPTI_ACTIVITY_KIND_KERNEL && is_enabled(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)) &&
             !(kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL && is_enabled(CUPTI_ACTIVITY_KIND_KERNEL)),
         CUPTI_ERROR_NOT_COMPATIBLE);
  if (record_bytes(kind) == 0 && std::ranges::count(kSilentKinds, kind) == 0) {
    throw Stop({text("CUPTI's activity of kind {} is not modelled", static_cast<u32>(kind)),
                "NVIDIA's CUPTI is never simulated, and warpglass's stand-in makes no such records",
                "enable only the kinds that docs/cupti.md lists, or use warpglass trace or warpglass profile"});
  }
  switch_kind(kind, true);
  observe_calls();
}
WG_CUPTI(cuptiActivityEnableAndDump, CUpti_ActivityKind kind) {
  cuptiActivityEnable_body(kind);
  const std::scoped_lock lock(driver::driver_mutex());
  const auto& contexts = simulator().contexts;
  if (kind == CUPTI_ACTIVITY_KIND_DEVICE && contexts.begin() != contexts.end()) record_devices();
  for (const auto& [handle, context] : contexts) {
    if (kind == CUPTI_ACTIVITY_KIND_CONTEXT) record_context(*context);
    if (kind == CUPTI_ACTIVITY_KIND_STREAM) record_stream(context->legacy_stream(), 0);
  }
  if (kind != CUPTI_ACTIVITY_KIND_STREAM) return;
  for (const auto& [handle, stream] : simulator().streams) record_stream(*stream, 0);
}
WG_CUPTI(cuptiActivityDisable, CUpti_ActivityKind kind) { switch_kind(kind, false); }

WG_CUPTI(cuptiActivityRegisterCallbacks, CUpti_BuffersCallbackRequestFunc request,
         CUpti_BuffersCallbackCompleteFunc complete) {
  demand(request != nullptr && complete != nullptr);
  set_buffer_callbacks(request, complete);
}
// Work that has not ended has no record yet, however the flush is forced.
WG_CUPTI(cuptiActivityFlushAll, u32 /*flags*/) { flush_buffers(); }
WG_CUPTI(cuptiActivityFlush, CUcontext /*context*/, u32 /*stream*/, u32 /*flags*/) { flush_buffers(); }
WG_CUPTI(cuptiActivityFlushPeriod, u32 milliseconds) { set_flush_period(milliseconds); }
WG_CUPTI(cuptiActivityGetNumDroppedRecords, CUcontext /*context*/, u32 /*stream*/, size_t* dropped) {
  size_t& count = result(dropped);
  count = take_dropped_count();
}

WG_CUPTI(cuptiActivityGetNextRecord, u8* buffer, size_t used, CUpti_Activity** record) {
  demand(buffer != nullptr && record != nullptr);
  const u64 next = *record == nullptr ? 0 : address_of(*record) - address_of(buffer) + record_bytes((*record)->kind);
  demand(next < used && used - next >= sizeof(CUpti_Activity), CUPTI_ERROR_MAX_LIMIT_REACHED);
  const size_t bytes = record_bytes(static_cast<CUpti_ActivityKind>(load<u32>(buffer + next)));
  demand(bytes != 0 && bytes <= used - next, CUPTI_ERROR_INVALID_KIND);
  *record = reinterpret_cast<CUpti_Activity*>(buffer + next);
}

WG_CUPTI(cuptiGetTimestamp, u64* time) { result(time) = clients_now(); }
WG_CUPTI(cuptiActivityRegisterTimestampCallback, CUpti_TimestampCallbackFunc clock) {
  demand(clock != nullptr);
  set_clients_clock(clock);
}

WG_CUPTI(cuptiActivityGetAttribute, CUpti_ActivityAttribute number, size_t* size, void* value) {
  const Attribute& attribute = attribute_at(number, size, value);
  std::memcpy(value, &attribute.value, *size = attribute.bytes);
}
WG_CUPTI(cuptiActivitySetAttribute, CUpti_ActivityAttribute number, size_t* size, void* value) {
  Attribute& attribute = attribute_at(number, size, value);
  std::memcpy(&attribute.value, value, attribute.bytes);
}

WG_CUPTI(cuptiActivityEnableCudaEventDeviceTimestamps, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableLatencyTimestamps, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableLaunchAttributes, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableAllSyncRecords, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableAllocationSource, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableDeviceGraph, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityEnableHWTrace, u8 enable) { refuse_option(enable); }
WG_CUPTI(cuptiActivityConfigureUnifiedMemoryCounter, CUpti_ActivityUnifiedMemoryCounterConfig* /*counters*/,
         u32 /*count*/) {
  throw Refusal{CUPTI_ERROR_UM_PROFILING_NOT_SUPPORTED};
}

WG_CUPTI(cuptiFinalize) {
  for (u32 kind = 0; kind < CUPTI_ACTIVITY_KIND_COUNT; ++kind)
    switch_kind(static_cast<CUpti_ActivityKind>(kind), false);
  flush_buffers();
  set_clients_clock(nullptr);
  drop_subscriber();
}

}  // namespace wg::api::cupti
