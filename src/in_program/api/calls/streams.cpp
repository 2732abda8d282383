// Streams, events and host functions. The two APIs share their handles and their flags.
#include "in_program/api/host_time.h"
#include "in_program/api/launch_attributes.h"
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"
#include "machine/driver/host.h"
#include "machine/driver/shared_event.h"

namespace wg::api {
namespace {

using driver::Stream;

// A wait that ends at once must still report a fault, and flush what kernels printed.
void require_ready(driver::Context& owner, bool ready) {
  owner.check();
  if (!ready) {
    owner.device().hurry();
    note_failed_poll();
  }
  require(ready, cudaErrorNotReady);
}

// The event as it is now, for a call that asks whether it has happened.
Event asked_about(cudaEvent_t handle) {
  Event event = *simulator().event(handle);
  simulator().captures.check_asking(event);
  simulator().check_unsafe_call();
  event.marker = event.latest();
  return event;
}

}  // namespace

WG_BOTH(cudaStreamCreateWithPriority, cuStreamCreateWithPriority, cudaStream_t* handle, unsigned flags, int priority) {
  driver::Context& owner = context();
  cudaStream_t& result = out(handle);
  result = create_stream(owner, flags, priority);
}
WG_BOTH(cudaStreamCreateWithFlags, cuStreamCreate, cudaStream_t* stream, unsigned flags) {
  cudaStreamCreateWithPriority_body(stream, flags, 0);
}
WG_RUNTIME(cudaStreamCreate, cudaStream_t* stream) { cudaStreamCreateWithPriority_body(stream, 0, 0); }
WG_BOTH(cudaStreamDestroy, cuStreamDestroy, cudaStream_t stream) {
  simulator().captures.abandon(*simulator().stream(stream));
  simulator().streams.remove(stream);
}
WG_BOTH(cudaStreamSynchronize, cuStreamSynchronize, cudaStream_t handle) {
  const std::shared_ptr<Stream> stream = uncaptured_stream(handle);
  simulator().check_unsafe_call();
  stream->synchronize();
  simulator().after_synchronising();
}
WG_BOTH(cudaStreamQuery, cuStreamQuery, cudaStream_t handle) {
  const std::shared_ptr<Stream> stream = uncaptured_stream(handle);
  simulator().check_unsafe_call();
  require_ready(stream->context(), stream->is_idle());
}
WG_BOTH(cudaStreamGetFlags, cuStreamGetFlags, cudaStream_t stream, unsigned* flags) {
  out(flags) =
      simulator().stream(stream)->kind() == Stream::Kind::kNonBlocking ? cudaStreamNonBlocking : cudaStreamDefault;
}
WG_BOTH(cudaStreamGetPriority, cuStreamGetPriority, cudaStream_t stream, int* priority) {
  out(priority) = stream_attribute(*simulator().stream(stream), cudaLaunchAttributePriority).priority;
}
WG_BOTH(cudaStreamGetId, cuStreamGetId, cudaStream_t stream, unsigned long long* id) {
  out(id) = uncaptured_stream(stream)->id();
}
WG_BOTH(cudaStreamGetDevice, cuStreamGetDevice, cudaStream_t stream, int* device) {
  out(device) = static_cast<int>(simulator().stream(stream)->context().ordinal());
}
WG_DRIVER(cuStreamGetCtx, CUstream stream, CUcontext* handle) {
  out(handle) = static_cast<CUcontext>(simulator().stream(stream)->context().handle);
}
WG_DRIVER(cuStreamGetCtx_v2, CUstream stream, CUcontext* handle, CUgreenCtx* green) {
  give(handle, static_cast<CUcontext>(simulator().stream(stream)->context().handle));
  give(green, nullptr);
}
WG_BOTH(cudaDeviceGetStreamPriorityRange, cuCtxGetStreamPriorityRange, int* lowest, int* highest) {
  context();
  give(lowest, kLowestPriority);
  give(highest, kHighestPriority);
}
WG_BOTH(cudaStreamGetAttribute, cuStreamGetAttribute, cudaStream_t stream, cudaStreamAttrID id,
        cudaStreamAttrValue* value) {
  out(value) = stream_attribute(*simulator().stream(stream), id);
}
WG_BOTH(cudaStreamSetAttribute, cuStreamSetAttribute, cudaStream_t handle, cudaStreamAttrID id,
        const cudaStreamAttrValue* given) {
  const std::shared_ptr<Stream> stream = simulator().stream(handle);
  set_stream_attribute(*stream, id, out(given));
}
WG_BOTH(cudaStreamCopyAttributes, cuStreamCopyAttributes, cudaStream_t to, cudaStream_t from) {
  simulator().stream(to)->hints = simulator().stream(from)->hints;
}

WG_BOTH(cudaLaunchHostFunc, cuLaunchHostFunc, cudaStream_t stream, cudaHostFn_t function, void* data) {
  require(function != nullptr);
  issue(driver::HostFunction{function, data}, *simulator().stream(stream));
}
WG_BOTH(cudaStreamAddCallback, cuStreamAddCallback, cudaStream_t stream, cudaStreamCallback_t callback, void* data,
        unsigned flags) {
  require(callback != nullptr && flags == 0);
  uncaptured_stream(stream)->enqueue(driver::HostCall{[=](driver::Status status) { callback(stream, status, data); }});
}

WG_DRIVER(cuStreamBatchMemOp, CUstream handle, unsigned count, CUstreamBatchMemOpParams* operations, unsigned flags) {
  const std::shared_ptr<Stream> stream = simulator().stream(handle);
  require(flags == 0 && count <= 256);
  issue(batch_of(listed(operations, count)), *stream);
}
template <class Value>
static void one_operation(CUstream stream, CUstreamBatchMemOpType type, CUdeviceptr address, Value value,
                          unsigned flags) {
  CUstreamBatchMemOpParams operation{.waitValue = {type, address, {.value64 = value}, flags}};
  cuStreamBatchMemOp_body(stream, 1, &operation, 0);
}
WG_DRIVER(cuStreamWaitValue32, CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  one_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_32, address, value, flags);
}
WG_DRIVER(cuStreamWaitValue64, CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  one_operation(stream, CU_STREAM_MEM_OP_WAIT_VALUE_64, address, value, flags);
}
WG_DRIVER(cuStreamWriteValue32, CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned flags) {
  one_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_32, address, value, flags);
}
WG_DRIVER(cuStreamWriteValue64, CUstream stream, CUdeviceptr address, cuuint64_t value, unsigned flags) {
  one_operation(stream, CU_STREAM_MEM_OP_WRITE_VALUE_64, address, value, flags);
}

WG_BOTH(cudaEventCreateWithFlags, cuEventCreate, cudaEvent_t* handle, unsigned flags) {
  require(handle != nullptr && flags <= (cudaEventBlockingSync | cudaEventDisableTiming | cudaEventInterprocess));
  require((flags & cudaEventInterprocess) == 0 || (flags & cudaEventDisableTiming) != 0);
  const auto event = std::make_shared<Event>(Event{&context(), flags});
  if ((flags & cudaEventInterprocess) != 0) event->shared = std::make_shared<driver::SharedEvent>(simulator().memory());
  *handle = event->handle = simulator().events.add<cudaEvent_t>(event);
}
WG_RUNTIME(cudaEventCreate, cudaEvent_t* event) { cudaEventCreateWithFlags_body(event, 0); }
WG_BOTH(cudaEventDestroy, cuEventDestroy, cudaEvent_t event) {
  simulator().event(event);
  simulator().events.remove(event);
}
// In a capture, an event stands for nodes, unless the flag asks for a node that records it.
WG_BOTH(cudaEventRecordWithFlags, cuEventRecordWithFlags, cudaEvent_t handle, cudaStream_t stream_handle,
        unsigned flags) {
  const std::shared_ptr<Stream> stream = simulator().stream(stream_handle);
  const std::shared_ptr<Event> event = simulator().event(handle);
  const driver::CapturingStream* captured = simulator().captures.find(*stream);
  require(flags <= cudaEventRecordExternal);
  require(flags == 0 || captured != nullptr, cudaErrorIllegalState);
  require(event->context == &stream->context(), cudaErrorInvalidResourceHandle);
  if (captured == nullptr || flags != 0) return issue(driver::EventRecord{event}, *stream);
  captured->graph();
  *event = {event->context, event->flags, handle, nullptr, captured->capture, captured->frontier, event->shared};
}
WG_BOTH(cudaEventRecord, cuEventRecord, cudaEvent_t event, cudaStream_t stream) {
  cudaEventRecordWithFlags_body(event, stream, 0);
}
WG_BOTH(cudaStreamWaitEvent, cuStreamWaitEvent, cudaStream_t stream_handle, cudaEvent_t handle, unsigned flags) {
  const std::shared_ptr<Stream> stream = simulator().stream(stream_handle);
  const std::shared_ptr<Event> event = simulator().event(handle);
  const bool is_captured = simulator().captures.find(*stream) != nullptr;
  require(flags <= cudaEventWaitExternal);
  require(flags == 0 || is_captured, cudaErrorIllegalState);
  const bool is_stale = event->capture != nullptr && event->capture->graph == nullptr;
  if (is_stale || (flags == 0 && (is_captured || event->capture != nullptr)))
    return simulator().captures.join(*stream, *event);
  issue(driver::EventWait{event}, *stream);
}
WG_BOTH(cudaEventQuery, cuEventQuery, cudaEvent_t handle) {
  const Event event = asked_about(handle);
  require_ready(*event.context, event.marker == nullptr || event.marker->is_reached());
  if (event.marker != nullptr) instruments().tell(&hooks::DriverWatcher::saw, event.marker->semaphore.address);
}
WG_BOTH(cudaEventSynchronize, cuEventSynchronize, cudaEvent_t handle) {
  const Event event = asked_about(handle);
  if (event.marker != nullptr) event.context->wait_for(event.marker);
  simulator().after_synchronising();
}
// This is simulated time, not the time that the simulation took.
WG_BOTH(cudaEventElapsedTime, cuEventElapsedTime, float* milliseconds, cudaEvent_t start_handle,
        cudaEvent_t end_handle) {
  float& result = out(milliseconds);
  const Event &start = *simulator().event(start_handle), &end = *simulator().event(end_handle);
  for (const Event* event : {&start, &end}) {
    if (event->capture != nullptr)
      throw driver::Error(event->capture->graph ? cudaErrorCapturedEvent : cudaErrorInvalidValue);
  }
  require(start.marker != nullptr && end.marker != nullptr && start.context == end.context &&
              ((start.flags | end.flags) & cudaEventDisableTiming) == 0,
          cudaErrorInvalidResourceHandle);
  const bool reached = start.marker->is_reached() && end.marker->is_reached();
  instruments().tell(&hooks::DriverWatcher::timed, start.marker->semaphore.address, end.marker->semaphore.address,
                     reached, driver::host_clock::now());
  require_ready(*end.context, reached);
  for (const Event* event : {&start, &end})
    instruments().tell(&hooks::DriverWatcher::saw, event->marker->semaphore.address);
  result = static_cast<float>(
      static_cast<double>(static_cast<i64>(end.marker->semaphore.time() - start.marker->semaphore.time())) / 1e6);
}

}  // namespace wg::api
