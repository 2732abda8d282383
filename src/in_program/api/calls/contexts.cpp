// Contexts, and their limits and preferences.
#include "in_program/api/stream_work.h"
#include "in_program/api/transfers.h"

namespace wg::api {
namespace {

void set_current(CUcontext handle) {
  std::vector<CUcontext>& stack = this_thread().contexts;
  if (!stack.empty()) stack.pop_back();
  if (handle != nullptr) stack.push_back(handle);
}

bool is_primary(CUcontext handle) {
  return std::ranges::count(simulator().hardware().devices, handle, &Device::primary) != 0;
}

void check_context(CUcontext handle) {
  simulator().hardware();
  require(handle != nullptr);
  if (!is_primary(handle)) simulator().contexts.get(handle, cudaErrorDeviceUninitialized);
}

void check_flags(unsigned flags) {
  require(flags <= CU_CTX_FLAGS_MASK && std::popcount(flags & CU_CTX_SCHED_MASK) <= 1);
}

}  // namespace

WG_DRIVER(cuInit, unsigned flags) {
  require(flags == 0);
  simulator().initialise();
}
WG_BOTH(cudaDriverGetVersion, cuDriverGetVersion, int* version) {
  out(version) = static_cast<int>(chosen_driver().value_or(gpus::DriverRelease::standard()).cuda);
}
// They mark a range for a profiler that is not there.
WG_UNCHECKED(Api::kRuntime, "cudaProfilerStart", start_profiler) { context(); }
WG_UNCHECKED(Api::kRuntime, "cudaProfilerStop", stop_profiler) { context(); }
WG_UNCHECKED(Api::kDriver, "cuProfilerStart", start_driver_profiler) { context(); }
WG_UNCHECKED(Api::kDriver, "cuProfilerStop", stop_driver_profiler) { context(); }

WG_DRIVER(cuCtxCreate, CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice ordinal) {
  if (parameters != nullptr && (parameters->numExecAffinityParams != 0 || parameters->cigParams != nullptr)) {
    throw not_modelled("a context with affinity or graphics parameters");
  }
  const Device& device = simulator().device(ordinal);
  check_flags(flags);
  CUcontext& result = out(handle);
  this_thread().contexts.push_back(result = simulator().create_context(device, flags));
}
WG_DRIVER(cuCtxDestroy, CUcontext handle) {
  check_context(handle);
  require(!is_primary(handle), cudaErrorDeviceUninitialized);
  simulator().destroy_context(handle);
  if (!this_thread().contexts.empty() && this_thread().contexts.back() == handle) set_current(nullptr);
}
WG_DRIVER(cuCtxGetCurrent, CUcontext* handle) {
  simulator().hardware();
  out(handle) = this_thread().contexts.empty() ? nullptr : this_thread().contexts.back();
}
WG_DRIVER(cuCtxSetCurrent, CUcontext handle) {
  simulator().hardware();
  if (handle != nullptr) check_context(handle);
  set_current(handle);
}
WG_DRIVER(cuCtxPushCurrent, CUcontext handle) {
  check_context(handle);
  this_thread().contexts.push_back(handle);
}
WG_DRIVER(cuCtxPopCurrent, CUcontext* handle) {
  simulator().hardware();
  require(!this_thread().contexts.empty(), cudaErrorDeviceUninitialized);
  give(handle, this_thread().contexts.back());
  set_current(nullptr);
}
WG_DRIVER(cuCtxGetDevice_v2, CUdevice* device, CUcontext handle) {
  out(device) = static_cast<int>(simulator().context_at(handle).ordinal());
}
WG_DRIVER(cuCtxGetId, CUcontext handle, unsigned long long* id) {
  out(id) = simulator().context_at(handle).legacy_stream().id();
}
// That of the calls with 64-bit addresses, which has not changed since.
WG_DRIVER(cuCtxGetApiVersion, CUcontext handle, unsigned* version) {
  simulator().context_at(handle);
  out(version) = 3020;
}
WG_DRIVER(cuCtxGetFlags, unsigned* flags) { out(flags) = context().flags; }
WG_DRIVER(cuCtxSetFlags, unsigned flags) {
  check_flags(flags);
  context().flags = flags;
}

WG_DRIVER(cuCtxSynchronize_v2, CUcontext handle) {
  driver::Context& chosen = simulator().context_at(handle);
  simulator().captures.check_synchronising(chosen);
  chosen.synchronize();
  simulator().after_synchronising();
}
WG_BOTH(cudaDeviceSynchronize, cuCtxSynchronize) { cuCtxSynchronize_v2_body(nullptr); }
WG_DRIVER(cuCtxRecordEvent, CUcontext handle, CUevent event_handle) {
  driver::Context& chosen = simulator().context_at(handle);
  const std::shared_ptr<Event> event = simulator().event(event_handle);
  require(event->context == &chosen, cudaErrorInvalidResourceHandle);
  simulator().captures.check_synchronising(chosen);
  const auto gatherer = chosen.create_stream(driver::Stream::Kind::kBlocking);
  for (const auto kind : {driver::Stream::Kind::kBlocking, driver::Stream::Kind::kNonBlocking}) {
    for (const std::shared_ptr<driver::Stream>& stream : chosen.streams(kind)) gatherer->wait_for(stream->record());
  }
  issue(driver::EventRecord{event}, *gatherer);
}
WG_DRIVER(cuCtxWaitEvent, CUcontext handle, CUevent event_handle) {
  driver::Context& chosen = simulator().context_at(handle);
  const std::shared_ptr<Event> event = simulator().event(event_handle);
  simulator().captures.check_synchronising(chosen);
  require(event->capture == nullptr, cudaErrorStreamCaptureUnsupported);
  if (const driver::Marker marker = event->latest()) chosen.hold_back(marker);
}

// The driver API has more limits than the runtime names. They are for contexts that share a GPU with graphics.
WG_BOTH(cudaDeviceGetLimit, cuCtxGetLimit, size_t* value, cudaLimit which) {
  driver::Context& current = context();
  switch (static_cast<CUlimit>(which)) {
    case CU_LIMIT_SHMEM_SIZE: out(value) = current.gpu().max_shared_per_block(); break;
    case CU_LIMIT_CIG_ENABLED: out(value) = 0; break;
    default: out(value) = current.limits().get(which);
  }
}
WG_BOTH(cudaDeviceSetLimit, cuCtxSetLimit, cudaLimit which, size_t value) {
  driver::Context& current = context();
  const auto number = static_cast<CUlimit>(which);
  require(number != CU_LIMIT_SHMEM_SIZE && number != CU_LIMIT_CIG_ENABLED, cudaErrorNotPermitted);
  simulator().check_unsafe_call();
  current.limits().set(which, value);
}
WG_BOTH(cudaDeviceGetCacheConfig, cuCtxGetCacheConfig, cudaFuncCache* preference) {
  out(preference) = static_cast<cudaFuncCache>(context().cache_preference);
}
WG_BOTH(cudaDeviceSetCacheConfig, cuCtxSetCacheConfig, cudaFuncCache preference) {
  driver::Context& current = context();
  require(preference <= cudaFuncCachePreferEqual);
  current.cache_preference = preference;
}
// Banks have had a fixed width since Maxwell.
WG_BOTH(cudaDeviceGetSharedMemConfig, cuCtxGetSharedMemConfig, cudaSharedMemConfig* width) {
  context();
  out(width) = cudaSharedMemBankSizeFourByte;
}
WG_BOTH(cudaDeviceSetSharedMemConfig, cuCtxSetSharedMemConfig, cudaSharedMemConfig width) {
  context();
  require(width <= cudaSharedMemBankSizeEightByte);
}
// What a cache holds changes no result.
WG_BOTH(cudaCtxResetPersistingL2Cache, cuCtxResetPersistingL2Cache) { context(); }

}  // namespace wg::api
