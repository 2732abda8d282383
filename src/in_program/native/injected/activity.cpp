#include <cstdlib>
#include <map>
#include <mutex>

#include "in_program/native/injected/injected.h"
#include "records/measured.h"
#include "support/diagnostic.h"

namespace wg::native {
namespace {

using records::MeasuredSpan;
using enum MeasuredSpan::Kind;

constexpr size_t kBufferBytes = kMiB;

struct DefaultStreams {
  std::mutex mutex;
  std::map<u32, u32> by_context;
};

DefaultStreams& default_streams() {
  static auto* const instance = new DefaultStreams;
  return *instance;
}

// CUPTI numbers a context's default stream like any other.
u32 lane_of(u32 context, u32 stream) {
  const std::scoped_lock lock(default_streams().mutex);
  return default_streams().by_context[context] == stream ? 0 : stream;
}

template <class Record>
MeasuredSpan work_of(MeasuredSpan::Kind kind, const Record& record) {
  return {.kind = kind,
          .start = record.start,
          .end = record.end,
          .device = record.deviceId,
          .lane = lane_of(record.contextId, record.streamId),
          .correlation = record.correlationId};
}

Dim3 dimensions(int x, int y, int z) { return {static_cast<u32>(x), static_cast<u32>(y), static_cast<u32>(z)}; }

// "cudaMalloc" for "cudaMalloc_v3020".
std::string call_name(const CUpti_ActivityAPI& call) {
  const char* name = "";
  WG_CUPTI(cuptiGetCallbackName,
           call.kind == CUPTI_ACTIVITY_KIND_RUNTIME ? CUPTI_CB_DOMAIN_RUNTIME_API : CUPTI_CB_DOMAIN_DRIVER_API,
           call.cbid, &name);
  return std::string(name).substr(0, std::string_view(name).find("_v"));
}

std::optional<MeasuredSpan> span_of(const CUpti_Activity& activity) {
  switch (activity.kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL: {
      const auto& kernel = reinterpret_cast<const CUpti_ActivityKernel10&>(activity);
      MeasuredSpan span = work_of(kKernel, kernel);
      span.name = kernel.name == nullptr ? "" : kernel.name;
      span.grid = dimensions(kernel.gridX, kernel.gridY, kernel.gridZ);
      span.block = dimensions(kernel.blockX, kernel.blockY, kernel.blockZ);
      span.registers = kernel.registersPerThread;
      return span;
    }
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = reinterpret_cast<const CUpti_ActivityMemcpy6&>(activity);
      const bool goes_in =
          copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOD || copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_HTOA;
      const bool goes_out =
          copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_DTOH || copy.copyKind == CUPTI_ACTIVITY_MEMCPY_KIND_ATOH;
      MeasuredSpan span = work_of(goes_in ? kCopyToDevice : goes_out ? kCopyToHost : kCopyWithin, copy);
      span.bytes = copy.bytes;
      return span;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET: {
      const auto& fill = reinterpret_cast<const CUpti_ActivityMemset4&>(activity);
      MeasuredSpan span = work_of(kFill, fill);
      span.bytes = fill.bytes;
      return span;
    }
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = reinterpret_cast<const CUpti_ActivityAPI&>(activity);
      return MeasuredSpan{.kind = kCall,
                          .name = call_name(call),
                          .start = call.start,
                          .end = call.end,
                          .lane = call.threadId,
                          .correlation = call.correlationId};
    }
    case CUPTI_ACTIVITY_KIND_JIT: {
      const auto& jit = reinterpret_cast<const CUpti_ActivityJit2&>(activity);
      const char* name = jit.jitOperationType == CUPTI_ACTIVITY_JIT_OPERATION_COMPILE ? "JIT compilation" : "JIT cache";
      return MeasuredSpan{.kind = kJit,
                          .name = name,
                          .start = jit.start,
                          .end = jit.end,
                          .lane = jit.threadId,
                          .correlation = jit.correlationId};
    }
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
      const auto& context = reinterpret_cast<const CUpti_ActivityContext3&>(activity);
      const std::scoped_lock lock(default_streams().mutex);
      default_streams().by_context[context.contextId] = context.nullStreamId;
      return std::nullopt;
    }
    default: return std::nullopt;
  }
}

void lend_buffer(u8** buffer, size_t* size, size_t* most_records) {
  *buffer = static_cast<u8*>(std::malloc(kBufferBytes));
  *size = *buffer == nullptr ? 0 : kBufferBytes;
  *most_records = 0;
}

void take_buffer(CUcontext context, u32 stream, u8* buffer, size_t /*size*/, size_t used) {
  guarded([&] {
    std::vector<MeasuredSpan> spans;
    CUpti_Activity* activity = nullptr;
    while (WG_CALL(cupti(), CUPTI_ERROR_NOT_SUPPORTED, cuptiActivityGetNextRecord, buffer, used, &activity) ==
           CUPTI_SUCCESS) {
      // Work that the end of the process cut short has no times.
      if (std::optional<MeasuredSpan> span = span_of(*activity); span && span->start != 0 && span->end >= span->start)
        spans.push_back(std::move(*span));
    }
    if (!spans.empty()) sink().put(records::MeasuredSpans{std::move(spans)});
    size_t dropped = 0;
    WG_CUPTI(cuptiActivityGetNumDroppedRecords, context, stream, &dropped);
    if (dropped != 0)
      throw Stop({"cannot take records from the card", text("CUPTI dropped {} of them", dropped), "try a shorter run"});
  });
  std::free(buffer);
}

}  // namespace

void record_activity(bool with_calls) {
  WG_CUPTI(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
  std::vector kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_JIT};
  if (with_calls)
    kinds.insert(kinds.end(), {CUPTI_ACTIVITY_KIND_CONTEXT, CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_MEMSET,
                               CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER});
  for (const CUpti_ActivityKind kind : kinds) WG_CUPTI(cuptiActivityEnable, kind);
  std::atexit([] { WG_CALL(cupti(), CUPTI_SUCCESS, cuptiActivityFlushAll, u32{CUPTI_ACTIVITY_FLAG_FLUSH_FORCED}); });
}

}  // namespace wg::native
