// Choosing the device, contexts, and their limits.
#include "api/simulator.h"

namespace wg::api {
namespace {

void set_current(CUcontext handle) {
  std::vector<CUcontext>& stack = this_thread().contexts;
  if (!stack.empty()) stack.pop_back();
  if (handle != nullptr) stack.push_back(handle);
}

void check_context(CUcontext handle) {
  simulator().gpu();
  if (handle != simulator().primary_handle()) simulator().contexts.get(handle, cudaErrorDeviceUninitialized);
}

// They say how the host waits, which changes no result.
void set_primary_flags(unsigned flags) {
  require((flags & ~cudaDeviceMask) == 0);
  simulator().primary_flags = flags & ~cudaDeviceMapHost;
}

u64& limit(driver::Context& owner, cudaLimit which) {
  switch (which) {
    case cudaLimitStackSize: return owner.limits.stack_bytes;
    case cudaLimitPrintfFifoSize: return owner.limits.printf_bytes;
    case cudaLimitMallocHeapSize: return owner.limits.heap_bytes;
    default:
      require(which <= cudaLimitPersistingL2CacheSize, cudaErrorUnsupportedLimit);
      throw not_modelled(text("device limit {}", static_cast<int>(which)));
  }
}

}  // namespace

WG_RUNTIME(cudaGetDeviceCount, int* count) {
  out(count) = 0;
  simulator().gpu();
  *count = 1;
}
WG_RUNTIME(cudaGetDevice, int* device) {
  simulator().gpu();
  out(device) = 0;
}
WG_RUNTIME(cudaSetDevice, int device) {
  simulator().gpu(device);
  simulator().activate_primary();
  set_current(simulator().primary_handle());
}
WG_RUNTIME(cudaDeviceSynchronize) { context().synchronize(); }
WG_RUNTIME(cudaDeviceReset) { simulator().destroy_context(simulator().primary_handle()); }
WG_RUNTIME(cudaSetDeviceFlags, unsigned flags) { set_primary_flags(flags); }
WG_RUNTIME(cudaGetDeviceFlags, unsigned* flags) { out(flags) = simulator().primary_flags | cudaDeviceMapHost; }
WG_RUNTIME(cudaDeviceSetCacheConfig, cudaFuncCache preference) {
  context();
  require(preference <= cudaFuncCachePreferEqual);
}
WG_RUNTIME(cudaDeviceCanAccessPeer, int* can, int device, int peer) {
  simulator().gpu(device);
  simulator().gpu(peer);
  out(can) = 0;
}
WG_RUNTIME(cudaDeviceGetLimit, size_t* value, cudaLimit which) { out(value) = limit(context(), which); }
WG_RUNTIME(cudaDeviceSetLimit, cudaLimit which, size_t value) {
  driver::Context& current = context();
  require(which != cudaLimitStackSize || value <= 512 * kKiB);
  require(which != cudaLimitMallocHeapSize || !current.has_heap());
  limit(current, which) = round_up(value, 16);
}
WG_RUNTIME(cudaDriverGetVersion, int* version) { out(version) = kCudaVersion; }
WG_RUNTIME(cudaRuntimeGetVersion, int* version) { out(version) = kCudaVersion; }
// They mark a range for a profiler that is not there.
WG_UNCHECKED(Api::kRuntime, "cudaProfilerStart", start_profiler) { context(); }
WG_UNCHECKED(Api::kRuntime, "cudaProfilerStop", stop_profiler) { context(); }

WG_DRIVER(cuInit, unsigned flags) {
  require(flags == 0);
  simulator().initialise();
}
WG_DRIVER(cuDriverGetVersion, int* version) { out(version) = kCudaVersion; }
WG_DRIVER(cuDeviceGetCount, int* count) { cudaGetDeviceCount_body(count); }
WG_DRIVER(cuDeviceGet, CUdevice* device, int ordinal) {
  simulator().gpu(ordinal);
  out(device) = ordinal;
}
WG_DRIVER(cuDevicePrimaryCtxRetain, CUcontext* handle, CUdevice device) {
  simulator().gpu(device);
  out(handle) = simulator().primary_handle();
  simulator().activate_primary();
  ++simulator().primary_retains;
}
// The runtime, if it is in use, holds the context too.
WG_DRIVER(cuDevicePrimaryCtxRelease, CUdevice device) {
  simulator().gpu(device);
  require(simulator().primary_retains != 0, cudaErrorDeviceUninitialized);
  if (--simulator().primary_retains == 0 && !simulator().runtime_is_used) cudaDeviceReset_body();
}
WG_DRIVER(cuDevicePrimaryCtxReset, CUdevice device) {
  simulator().gpu(device);
  cudaDeviceReset_body();
}
WG_DRIVER(cuDevicePrimaryCtxSetFlags, CUdevice device, unsigned flags) {
  simulator().gpu(device);
  set_primary_flags(flags);
}
WG_DRIVER(cuDevicePrimaryCtxGetState, CUdevice device, unsigned* flags, int* active) {
  simulator().gpu(device);
  out(flags) = simulator().primary_flags;
  out(active) = simulator().contexts.find(simulator().primary_handle()) != nullptr ? 1 : 0;
}
WG_UNCHECKED(Api::kDriver, "cuCtxCreate_v2", create_context, CUcontext* handle, unsigned flags, CUdevice device) {
  simulator().gpu(device);
  require(handle != nullptr && flags <= CU_CTX_FLAGS_MASK);
  this_thread().contexts.push_back(*handle = simulator().create_context());
}
WG_DRIVER(cuCtxCreate, CUcontext* handle, CUctxCreateParams* parameters, unsigned flags, CUdevice device) {
  if (parameters != nullptr && (parameters->numExecAffinityParams != 0 || parameters->cigParams != nullptr)) {
    throw not_modelled("a context with affinity or graphics parameters");
  }
  create_context(handle, flags, device);
}
WG_DRIVER(cuCtxDestroy, CUcontext handle) {
  require(handle != nullptr);
  check_context(handle);
  require(handle != simulator().primary_handle(), cudaErrorDeviceUninitialized);
  simulator().destroy_context(handle);
  if (!this_thread().contexts.empty() && this_thread().contexts.back() == handle) set_current(nullptr);
}
WG_DRIVER(cuCtxGetCurrent, CUcontext* handle) {
  simulator().gpu();
  out(handle) = this_thread().contexts.empty() ? nullptr : this_thread().contexts.back();
}
WG_DRIVER(cuCtxSetCurrent, CUcontext handle) {
  if (handle != nullptr) check_context(handle);
  set_current(handle);
}
WG_DRIVER(cuCtxPushCurrent, CUcontext handle) {
  check_context(handle);
  this_thread().contexts.push_back(handle);
}
WG_DRIVER(cuCtxPopCurrent, CUcontext* handle) {
  require(!this_thread().contexts.empty(), cudaErrorDeviceUninitialized);
  if (handle != nullptr) *handle = this_thread().contexts.back();
  set_current(nullptr);
}
WG_DRIVER(cuCtxGetDevice, CUdevice* device) {
  simulator().context_even_if_failed();
  out(device) = 0;
}
WG_DRIVER(cuCtxSynchronize) { context().synchronize(); }
WG_DRIVER(cuCtxGetLimit, size_t* value, CUlimit which) {
  cudaDeviceGetLimit_body(value, static_cast<cudaLimit>(which));
}
WG_DRIVER(cuCtxSetLimit, CUlimit which, size_t value) { cudaDeviceSetLimit_body(static_cast<cudaLimit>(which), value); }

}  // namespace wg::api
