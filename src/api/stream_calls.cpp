// Streams, events and host functions. The two APIs share their handles and their flags.
#include "api/simulator.h"

namespace wg::api {
namespace {

using driver::Stream;

constexpr int kLowestPriority = 0, kHighestPriority = -5;

// A wait that ends at once must still report a fault, and flush what kernels printed.
void require_ready(bool ready) {
  context().check();
  require(ready, cudaErrorNotReady);
}

std::shared_ptr<Event> event_at(cudaEvent_t handle) {
  context();
  return simulator().events.get(handle);
}

}  // namespace

WG_RUNTIME(cudaStreamCreateWithPriority, cudaStream_t* stream, unsigned flags, int priority) {
  require(stream != nullptr && flags <= cudaStreamNonBlocking);
  const Stream::Kind kind = flags == cudaStreamNonBlocking ? Stream::Kind::kNonBlocking : Stream::Kind::kBlocking;
  *stream = simulator().streams.add<cudaStream_t>(
      context().create_stream(kind, std::clamp(priority, kHighestPriority, kLowestPriority)));
}
WG_RUNTIME(cudaStreamCreateWithFlags, cudaStream_t* stream, unsigned flags) {
  cudaStreamCreateWithPriority_body(stream, flags, 0);
}
WG_RUNTIME(cudaStreamCreate, cudaStream_t* stream) { cudaStreamCreateWithPriority_body(stream, 0, 0); }
WG_RUNTIME(cudaStreamDestroy, cudaStream_t stream) {
  context();
  simulator().streams.remove(stream);
}
WG_RUNTIME(cudaStreamSynchronize, cudaStream_t stream) { simulator().stream(stream)->synchronize(); }
WG_RUNTIME(cudaStreamQuery, cudaStream_t stream) { require_ready(simulator().stream(stream)->is_idle()); }
WG_RUNTIME(cudaStreamGetFlags, cudaStream_t stream, unsigned* flags) {
  out(flags) =
      simulator().stream(stream)->kind() == Stream::Kind::kNonBlocking ? cudaStreamNonBlocking : cudaStreamDefault;
}
WG_RUNTIME(cudaStreamGetPriority, cudaStream_t stream, int* priority) {
  out(priority) = simulator().stream(stream)->priority();
}
WG_RUNTIME(cudaStreamGetId, cudaStream_t stream, unsigned long long* id) { out(id) = simulator().stream(stream)->id(); }
WG_RUNTIME(cudaStreamGetDevice, cudaStream_t stream, int* device) {
  simulator().stream(stream);
  out(device) = 0;
}
WG_RUNTIME(cudaDeviceGetStreamPriorityRange, int* lowest, int* highest) {
  context();
  if (lowest != nullptr) *lowest = kLowestPriority;
  if (highest != nullptr) *highest = kHighestPriority;
}
// A capture cannot begin, so none is ever under way.
WG_RUNTIME(cudaStreamIsCapturing, cudaStream_t stream, cudaStreamCaptureStatus* status) {
  simulator().stream(stream);
  out(status) = cudaStreamCaptureStatusNone;
}

WG_RUNTIME(cudaLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* data) {
  require(function != nullptr);
  simulator().stream(stream)->enqueue(driver::HostCall{[=](driver::Status status) {
    if (status == cudaSuccess) function(data);
  }});
}
WG_RUNTIME(cudaStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned flags) {
  require(callback != nullptr && flags == 0);
  simulator().stream(stream)->enqueue(driver::HostCall{[=](driver::Status status) { callback(stream, status, data); }});
}

WG_RUNTIME(cudaEventCreateWithFlags, cudaEvent_t* event, unsigned flags) {
  require(event != nullptr && flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
  require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
  *event = simulator().events.add<cudaEvent_t>(std::make_shared<Event>(Event{&context(), flags}));
}
WG_RUNTIME(cudaEventCreate, cudaEvent_t* event) { cudaEventCreateWithFlags_body(event, 0); }
WG_RUNTIME(cudaEventDestroy, cudaEvent_t event) {
  context();
  simulator().events.remove(event);
}
WG_RUNTIME(cudaEventRecordWithFlags, cudaEvent_t handle, cudaStream_t stream_handle, unsigned flags) {
  const std::shared_ptr<Event> event = event_at(handle);
  const std::shared_ptr<Stream> stream = simulator().stream(stream_handle);
  require(flags <= cudaEventRecordExternal);
  require(flags == 0, cudaErrorIllegalState);
  require(event->context == &stream->context(), cudaErrorInvalidResourceHandle);
  event->marker = stream->record();
}
WG_RUNTIME(cudaEventRecord, cudaEvent_t event, cudaStream_t stream) { cudaEventRecordWithFlags_body(event, stream, 0); }
WG_RUNTIME(cudaStreamWaitEvent, cudaStream_t stream_handle, cudaEvent_t event, unsigned flags) {
  const std::shared_ptr<Stream> stream = simulator().stream(stream_handle);
  const driver::Marker marker = event_at(event)->marker;
  require(flags <= cudaEventWaitExternal);
  if (marker != nullptr) stream->wait_for(marker);
}
WG_RUNTIME(cudaEventQuery, cudaEvent_t event) {
  const driver::Marker marker = event_at(event)->marker;
  require_ready(marker == nullptr || marker->is_reached());
}
WG_RUNTIME(cudaEventSynchronize, cudaEvent_t handle) {
  const Event event = *event_at(handle);
  if (event.marker != nullptr) event.context->wait_for(event.marker);
}
// This is simulated time, not the time that the simulation took.
WG_RUNTIME(cudaEventElapsedTime, float* milliseconds, cudaEvent_t start_handle, cudaEvent_t end_handle) {
  float& result = out(milliseconds);
  const Event start = *event_at(start_handle), end = *event_at(end_handle);
  require(start.marker != nullptr && end.marker != nullptr && ((start.flags | end.flags) & cudaEventDisableTiming) == 0,
          cudaErrorInvalidResourceHandle);
  require_ready(start.marker->is_reached() && end.marker->is_reached());
  result = static_cast<float>(
      static_cast<double>(static_cast<i64>(end.marker->semaphore.time() - start.marker->semaphore.time())) / 1e6);
}

WG_DRIVER(cuStreamCreate, CUstream* stream, unsigned flags) { cudaStreamCreateWithFlags_body(stream, flags); }
WG_DRIVER(cuStreamCreateWithPriority, CUstream* stream, unsigned flags, int priority) {
  cudaStreamCreateWithPriority_body(stream, flags, priority);
}
WG_DRIVER(cuStreamDestroy, CUstream stream) { cudaStreamDestroy_body(stream); }
WG_DRIVER(cuStreamSynchronize, CUstream stream) { cudaStreamSynchronize_body(stream); }
WG_DRIVER(cuStreamQuery, CUstream stream) { cudaStreamQuery_body(stream); }
WG_DRIVER(cuStreamGetFlags, CUstream stream, unsigned* flags) { cudaStreamGetFlags_body(stream, flags); }
WG_DRIVER(cuStreamGetPriority, CUstream stream, int* priority) { cudaStreamGetPriority_body(stream, priority); }
WG_DRIVER(cuStreamGetId, CUstream stream, unsigned long long* id) { cudaStreamGetId_body(stream, id); }
WG_DRIVER(cuStreamWaitEvent, CUstream stream, CUevent event, unsigned flags) {
  cudaStreamWaitEvent_body(stream, event, flags);
}
WG_DRIVER(cuCtxGetStreamPriorityRange, int* lowest, int* highest) {
  cudaDeviceGetStreamPriorityRange_body(lowest, highest);
}
WG_DRIVER(cuLaunchHostFunc, CUstream stream, CUhostFn function, void* data) {
  cudaLaunchHostFunc_body(stream, function, data);
}
WG_DRIVER(cuEventCreate, CUevent* event, unsigned flags) { cudaEventCreateWithFlags_body(event, flags); }
WG_DRIVER(cuEventDestroy, CUevent event) { cudaEventDestroy_body(event); }
WG_DRIVER(cuEventRecord, CUevent event, CUstream stream) { cudaEventRecord_body(event, stream); }
WG_DRIVER(cuEventQuery, CUevent event) { cudaEventQuery_body(event); }
WG_DRIVER(cuEventSynchronize, CUevent event) { cudaEventSynchronize_body(event); }
WG_DRIVER(cuEventElapsedTime, float* milliseconds, CUevent start, CUevent end) {
  cudaEventElapsedTime_body(milliseconds, start, end);
}

}  // namespace wg::api
