// What a kernel says of itself, and what may be set.
#include "in_program/api/launch_attributes.h"
#include "in_program/api/simulator.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

using driver::Kernel;

// Attributes that are newer than our headers may be. The two APIs number the shared memory mode apart.
constexpr int kNodeUpdateSupported = 16, kDriverSharedMemoryMode = 17, kRuntimeSharedMemoryMode = 16;

int number(u64 value) { return static_cast<int>(value); }

cudaFuncAttributes attributes_of(const Kernel& kernel) {
  cudaFuncAttributes all{.sharedSizeBytes = kernel.static_shared_bytes,
                         .constSizeBytes = kernel.module.facts().constant_bytes,
                         .localSizeBytes = kernel.info.stack_bytes,
                         .maxThreadsPerBlock = number(kernel.max_threads()),
                         .numRegs = number(kernel.info.registers),
                         .ptxVersion = number(kernel.module.cubin().virtual_sm()),
                         .binaryVersion = number(kernel.module.cubin().target().sm),
                         .maxDynamicSharedSizeBytes = number(kernel.max_dynamic_shared_bytes),
                         .preferredShmemCarveout = kernel.carveout_percent,
                         .clusterDimMustBeSet = kernel.info.needs_cluster ? 1 : 0,
                         .requiredClusterWidth = number(kernel.cluster.x),
                         .requiredClusterHeight = number(kernel.cluster.y),
                         .requiredClusterDepth = number(kernel.cluster.z),
                         .clusterSchedulingPolicyPreference = kernel.cluster_policy,
                         .nonPortableClusterSizeAllowed = kernel.allows_large_clusters ? 1 : 0};
  // CUDA 13.3 and 13.4 gave names to the first two reserved words: whether kernels may update its node, and this.
  const size_t mode_offset = offsetof(cudaFuncAttributes, nonPortableClusterSizeAllowed) + 2 * sizeof(int);
  store(reinterpret_cast<u8*>(&all) + mode_offset, kernel.shared_mode);
  return all;
}

int attribute_of(const Kernel& kernel, int attribute) {
  if (attribute == kNodeUpdateSupported && driver_knows(13030)) return 0;
  if (attribute == kDriverSharedMemoryMode && driver_knows(13040)) return number(kernel.shared_mode);
  const cudaFuncAttributes all = attributes_of(kernel);
  const std::array in_order{all.maxThreadsPerBlock,
                            number(all.sharedSizeBytes),
                            number(all.constSizeBytes),
                            number(all.localSizeBytes),
                            all.numRegs,
                            all.ptxVersion,
                            all.binaryVersion,
                            all.cacheModeCA,
                            all.maxDynamicSharedSizeBytes,
                            all.preferredShmemCarveout,
                            all.clusterDimMustBeSet,
                            all.requiredClusterWidth,
                            all.requiredClusterHeight,
                            all.requiredClusterDepth,
                            all.nonPortableClusterSizeAllowed,
                            all.clusterSchedulingPolicyPreference};
  require(static_cast<size_t>(attribute) < in_order.size());
  return in_order[static_cast<size_t>(attribute)];
}

void set_attribute(Kernel& kernel, int attribute, int value) {
  const auto set_cluster = [&](u32& extent) {
    require(value >= 0 && (!kernel.info.required_cluster || value == number(extent)));
    extent = static_cast<u32>(value);
  };
  if (attribute == (is_runtime_call() ? kRuntimeSharedMemoryMode : kDriverSharedMemoryMode)) {
    require(driver_knows(13040) && static_cast<u32>(value) <= last_shared_memory_mode());
    kernel.shared_mode = static_cast<u32>(value);
    return;
  }
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize:
      require(value >= 0 && kernel.static_shared_bytes + static_cast<u64>(value) <=
                                kernel.module.context().gpu().max_shared_per_block());
      kernel.max_dynamic_shared_bytes = static_cast<u32>(value);
      break;
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      require(value >= -1 && value <= 100);
      kernel.carveout_percent = value;
      break;
    case cudaFuncAttributeRequiredClusterWidth: return set_cluster(kernel.cluster.x);
    case cudaFuncAttributeRequiredClusterHeight: return set_cluster(kernel.cluster.y);
    case cudaFuncAttributeRequiredClusterDepth: return set_cluster(kernel.cluster.z);
    case cudaFuncAttributeNonPortableClusterSizeAllowed: kernel.allows_large_clusters = value != 0; break;
    case cudaFuncAttributeClusterSchedulingPolicyPreference:
      require(value >= 0 && value <= cudaClusterSchedulingPolicyLoadBalancing);
      kernel.cluster_policy = value;
      break;
    default: throw driver::Error(cudaErrorInvalidValue);
  }
}

std::shared_ptr<Kernel> kernel_on(const void* handle, int device) {
  return simulator().kernel(handle, simulator().context_on(simulator().device(device)));
}

const CodeSymbol& symbol_at(const void* handle) {
  simulator().hardware();
  return *simulator().kernels.get(handle, cudaErrorInvalidDeviceFunction);
}

void set_cache_preference(Kernel& kernel, u32 preference) {
  require(preference <= cudaFuncCachePreferEqual);
  kernel.cache_preference = preference;
}

}  // namespace

WG_RUNTIME(cudaGetKernel, cudaKernel_t* kernel, const void* function) {
  symbol_at(function);
  out(kernel) = static_cast<cudaKernel_t>(const_cast<void*>(function));
}
WG_BOTH(cudaGetFuncBySymbol, cuKernelGetFunction, cudaFunction_t* handle, const void* function) {
  simulator().kernel(function);
  out(handle) = static_cast<cudaFunction_t>(const_cast<void*>(function));
}
WG_BOTH(cudaFuncGetName, cuFuncGetName, const char** name, const void* function) {
  simulator().hardware();
  require(function == nullptr || simulator().kernels.find(function) != nullptr, cudaErrorInvalidResourceHandle);
  out(name) = symbol_at(function).name.c_str();
}
WG_AS(kDriver, cuKernelGetName, cudaFuncGetName_body);
WG_DRIVER(cuFuncGetModule, CUmodule* module, CUfunction function) {
  out(module) = static_cast<CUmodule>(symbol_at(function).unit->handle);
}
WG_AS(kDriver, cuKernelGetLibrary, cuFuncGetModule_body);
WG_BOTH(cudaFuncGetParamInfo, cuFuncGetParamInfo, const void* function, size_t index, size_t* offset, size_t* size) {
  const std::vector<binary::Parameter>& all = simulator().kernel(function, simulator().any_context())->info.parameters;
  require(index < all.size());
  out(offset) = all[index].offset;
  give(size, all[index].size);
}
WG_AS(kDriver, cuKernelGetParamInfo, cudaFuncGetParamInfo_body);
WG_DRIVER(cuFuncLoad, CUfunction function) { simulator().kernel(function)->load(); }
WG_DRIVER(cuFuncIsLoaded, CUfunctionLoadingState* state, CUfunction function) {
  const bool is_loaded = simulator().kernel(function)->is_loaded || symbol_at(function).was_asked_for;
  out(state) = is_loaded ? CU_FUNCTION_LOADING_STATE_LOADED : CU_FUNCTION_LOADING_STATE_UNLOADED;
}

WG_RUNTIME(cudaFuncGetAttributes, cudaFuncAttributes* attributes, const void* function) {
  out(attributes) = attributes_of(*simulator().kernel(function));
}
WG_DRIVER(cuFuncGetAttribute, int* value, CUfunction_attribute attribute, CUfunction function) {
  out(value) = attribute_of(*simulator().kernel(function), attribute);
}
WG_DRIVER(cuKernelGetAttribute, int* value, CUfunction_attribute attribute, CUkernel kernel, CUdevice device) {
  out(value) = attribute_of(*kernel_on(kernel, device), attribute);
}
WG_BOTH(cudaFuncSetAttribute, cuFuncSetAttribute, const void* function, cudaFuncAttribute attribute, int value) {
  set_attribute(*simulator().kernel(function), attribute, value);
}
WG_RUNTIME(cudaKernelSetAttributeForDevice, cudaKernel_t kernel, cudaFuncAttribute attribute, int value, int device) {
  set_attribute(*kernel_on(kernel, device), attribute, value);
}
WG_DRIVER(cuKernelSetAttribute, CUfunction_attribute attribute, int value, CUkernel kernel, CUdevice device) {
  set_attribute(*kernel_on(kernel, device), attribute, value);
}
WG_BOTH(cudaFuncSetCacheConfig, cuFuncSetCacheConfig, const void* function, cudaFuncCache preference) {
  set_cache_preference(*simulator().kernel(function), preference);
}
WG_DRIVER(cuKernelSetCacheConfig, CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  set_cache_preference(*kernel_on(kernel, device), preference);
}
// Banks have had a fixed width since Maxwell.
WG_BOTH(cudaFuncSetSharedMemConfig, cuFuncSetSharedMemConfig, const void* function, cudaSharedMemConfig width) {
  simulator().kernel(function);
  require(width <= cudaSharedMemBankSizeEightByte);
}

}  // namespace wg::api
