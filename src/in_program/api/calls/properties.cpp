// What a device says of itself.
#include "in_program/api/array_formats.h"

namespace wg::api {
namespace {

// What no profile states is as an H100 reports it.
int fixed_attribute(CUdevice_attribute attribute) {
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_NUMA_ID: return -1;
    case CU_DEVICE_ATTRIBUTE_GPU_OVERLAP:
    case CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY:
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS:
    case CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING:
    case CU_DEVICE_ATTRIBUTE_CAN_TEX2D_GATHER:
    case CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY:
    case CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH:
    case CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_VIRTUAL_ADDRESS_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS:
    case CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_64_BIT_STREAM_MEM_OPS:
    case CU_DEVICE_ATTRIBUTE_CAN_USE_STREAM_WAIT_VALUE_NOR:
    case CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_NUMA_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_MEMORY_POOLS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HOST_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED: return 1;
    case CU_DEVICE_ATTRIBUTE_WARP_SIZE:
    case CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT: return 32;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z: return 64;
    case CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT:
    case CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT: return 512;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y: return 1024;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_LAYERS:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_LAYERS: return 2046;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_LAYERS:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_LAYERS:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_LAYERS:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_LAYERS: return 2048;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT_ALTERNATE: return 8192;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_DEPTH: return 16384;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH_ALTERNATE:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH: return 32768;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK: return 49152;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_HEIGHT: return 65000;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y:
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z: return 65535;
    case CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_HEIGHT:
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR: return 65536;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH:
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH: return 131072;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_PITCH: return 2097120;
    case CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH: return 268435456;
    case CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X:
    case CU_DEVICE_ATTRIBUTE_MAX_PITCH: return 2147483647;
    default: return 0;
  }
}

// How many attributes a driver has: the last in the cuda.h of each release.
int last_attribute(u32 cuda) {
  constexpr auto kLast = std::to_array<std::pair<u32, int>>(
      {{13040, 161}, {13030, 156}, {13010, 148}, {13000, 147}, {12080, 143}, {12050, 135}, {12020, 134}, {12010, 132}});
  const auto* found = std::ranges::find_if(kLast, [&](const auto& release) { return cuda >= release.first; });
  return found == kLast.end() ? 129 : found->second;
}

// Those that came after CUDA 13.0. What is not modelled is said to be absent, so programs do without it: a GPU is one
// locality domain, and has no logical endpoints, no reductions in streams, and no more shared memory than a kernel can
// opt in to.
int later_attribute(const gpus::Gpu& gpu, int attribute) {
  enum {
    kLocalityDomainCount = 149,
    kMaxOversizedSharedMemoryPerBlock = 150,
    kLocalityDomainMultiprocessorCount = 157,
    kTensorMapLargeTensorMinSize = 160,
  };
  switch (attribute) {
    case kLocalityDomainCount: return 1;
    case kMaxOversizedSharedMemoryPerBlock: return static_cast<int>(gpu.max_shared_per_block());
    case kLocalityDomainMultiprocessorCount: return static_cast<int>(gpu.sm_count);
    case kTensorMapLargeTensorMinSize: return std::numeric_limits<int>::max();
    default: return 0;
  }
}

// A texture over linear memory has up to 2^28 elements. Hopper's has up to 2^30, in at most 4 GiB.
u64 linear_texture_width(const gpus::Gpu& gpu, u64 element_bytes) {
  require(element_bytes != 0);
  return gpu.sm < 90 ? u64{1} << 28 : std::min(u64{1} << 30, (u64{1} << 32) / element_bytes);
}

int card_attribute(const gpus::Card& card, CUdevice_attribute attribute) {
  const gpus::Gpu& gpu = card.gpu;
  const auto number = [](u64 value) { return static_cast<int>(value); };
  const bool has_gpudirect = !gpu.is_geforce() && !gpu.integrated;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_PCI_BUS_ID: return number(card.pci_bus());
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return number(gpu.sm_clock_mhz * 1000);
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return number(gpu.sm_count);
    case CU_DEVICE_ATTRIBUTE_ECC_ENABLED: return number(gpu.ecc);
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: return number(gpu.memory_clock_mhz * 1000);
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: return number(gpu.memory_bus_bits);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return number(gpu.l2_kib * 1024);
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR: return number(gpu.threads_per_sm);
    case CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT: return number(gpu.copy_engines);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return number(gpu.major());
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return number(gpu.minor());
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR: return number(gpu.shared_per_sm());
    case CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO: return number(gpu.fp32_to_fp64_ratio);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return number(gpu.max_shared_per_block());
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR: return number(gpu.blocks_per_sm);
    case CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE: return number(gpu.most_persisting_l2_bytes());
    case CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE:
      return number(gpu.sm < 80 ? 0 : 128 * kMiB - (gpu.sm < 90 ? 4 * kKiB : 0));
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return number(gpu.reserved_shared_per_block());
    case CU_DEVICE_ATTRIBUTE_TENSOR_MAP_ACCESS_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH: return number(gpu.has_clusters());
    case CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS: return number(gpu.sm >= 90);
    case CU_DEVICE_ATTRIBUTE_MEM_SYNC_DOMAIN_COUNT: return number(gpu.sm >= 90 ? 4 : 1);
    case CU_DEVICE_ATTRIBUTE_GENERIC_COMPRESSION_SUPPORTED: return number(gpu.sm >= 80);
    case CU_DEVICE_ATTRIBUTE_INTEGRATED: return number(gpu.integrated);
    case CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS: return number(gpu.has_concurrent_managed_access());
    case CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED: return number(gpu.host_link_gb_per_s != 0);
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WITH_CUDA_VMM_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED:
    case CU_DEVICE_ATTRIBUTE_HANDLE_TYPE_FABRIC_SUPPORTED: return number(has_gpudirect);
    case CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES:
      return CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR | (has_gpudirect ? CU_MEM_HANDLE_TYPE_FABRIC : 0);
    case CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING: {
      const bool is_ordered = gpu.sm == 80 || (gpu.sm >= 90 && gpu.sm < 110);
      return is_ordered ? CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER : CU_GPU_DIRECT_RDMA_WRITES_ORDERING_NONE;
    }
    case CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID: return number(gpu.pci_device_and_vendor());
    case CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID: return number(gpu.pci_subsystem_and_vendor());
    default: return fixed_attribute(attribute);
  }
}

cudaDeviceProp properties_of(const gpus::Card& card) {
  const gpus::Gpu& gpu = card.gpu;
  cudaDeviceProp all{};
  gpu.name.copy(all.name, sizeof all.name - 1);
  all.uuid = std::bit_cast<CUuuid>(card.uuid());
  all.totalGlobalMem = gpu.memory_bytes();
  const auto set = [&]<class T>(T& field, CUdevice_attribute attribute) {
    field = static_cast<T>(card_attribute(card, attribute));
  };
  // The attributes of an array's elements have consecutive numbers.
  const auto set_each = [&](std::span<int> fields, int first) {
    for (int& field : fields) set(field, static_cast<CUdevice_attribute>(first++));
  };
  set(all.sharedMemPerBlock, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  set(all.regsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK);
  set(all.warpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  set(all.memPitch, CU_DEVICE_ATTRIBUTE_MAX_PITCH);
  set(all.maxThreadsPerBlock, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  set_each(all.maxThreadsDim, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X);
  set_each(all.maxGridSize, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  set(all.totalConstMem, CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  set(all.major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  set(all.minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  set(all.textureAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
  set(all.texturePitchAlignment, CU_DEVICE_ATTRIBUTE_TEXTURE_PITCH_ALIGNMENT);
  set(all.multiProcessorCount, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  set(all.canMapHostMemory, CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY);
  set(all.maxTexture1D, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_WIDTH);
  set(all.maxTexture1DMipmap, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_MIPMAPPED_WIDTH);
  set_each(all.maxTexture2D, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH);
  set_each(all.maxTexture2DMipmap, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_MIPMAPPED_WIDTH);
  set_each(all.maxTexture2DLinear, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LINEAR_WIDTH);
  set_each(all.maxTexture2DGather, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_GATHER_WIDTH);
  set_each(all.maxTexture3D, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH);
  set_each(all.maxTexture3DAlt, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH_ALTERNATE);
  set(all.maxTextureCubemap, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_WIDTH);
  set_each(all.maxTexture1DLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LAYERED_WIDTH);
  set_each(all.maxTexture2DLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_LAYERED_WIDTH);
  set_each(all.maxTextureCubemapLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURECUBEMAP_LAYERED_WIDTH);
  set(all.maxSurface1D, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_WIDTH);
  set_each(all.maxSurface2D, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_WIDTH);
  set_each(all.maxSurface3D, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE3D_WIDTH);
  set_each(all.maxSurface1DLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE1D_LAYERED_WIDTH);
  set_each(all.maxSurface2DLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACE2D_LAYERED_WIDTH);
  set(all.maxSurfaceCubemap, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_WIDTH);
  set_each(all.maxSurfaceCubemapLayered, CU_DEVICE_ATTRIBUTE_MAXIMUM_SURFACECUBEMAP_LAYERED_WIDTH);
  set(all.surfaceAlignment, CU_DEVICE_ATTRIBUTE_SURFACE_ALIGNMENT);
  set(all.concurrentKernels, CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS);
  set(all.ECCEnabled, CU_DEVICE_ATTRIBUTE_ECC_ENABLED);
  set(all.pciBusID, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID);
  set(all.asyncEngineCount, CU_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT);
  set(all.unifiedAddressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING);
  set(all.memoryBusWidth, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH);
  set(all.l2CacheSize, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  set(all.persistingL2CacheMaxSize, CU_DEVICE_ATTRIBUTE_MAX_PERSISTING_L2_CACHE_SIZE);
  set(all.maxThreadsPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
  set(all.streamPrioritiesSupported, CU_DEVICE_ATTRIBUTE_STREAM_PRIORITIES_SUPPORTED);
  set(all.globalL1CacheSupported, CU_DEVICE_ATTRIBUTE_GLOBAL_L1_CACHE_SUPPORTED);
  set(all.localL1CacheSupported, CU_DEVICE_ATTRIBUTE_LOCAL_L1_CACHE_SUPPORTED);
  set(all.sharedMemPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR);
  set(all.regsPerMultiprocessor, CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR);
  set(all.managedMemory, CU_DEVICE_ATTRIBUTE_MANAGED_MEMORY);
  set(all.concurrentManagedAccess, CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS);
  set(all.computePreemptionSupported, CU_DEVICE_ATTRIBUTE_COMPUTE_PREEMPTION_SUPPORTED);
  set(all.canUseHostPointerForRegisteredMem, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM);
  set(all.cooperativeLaunch, CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH);
  set(all.sharedMemPerBlockOptin, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  set(all.maxBlocksPerMultiProcessor, CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR);
  set(all.accessPolicyMaxWindowSize, CU_DEVICE_ATTRIBUTE_MAX_ACCESS_POLICY_WINDOW_SIZE);
  set(all.reservedSharedMemPerBlock, CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK);
  set(all.hostRegisterSupported, CU_DEVICE_ATTRIBUTE_HOST_REGISTER_SUPPORTED);
  set(all.sparseCudaArraySupported, CU_DEVICE_ATTRIBUTE_SPARSE_CUDA_ARRAY_SUPPORTED);
  set(all.hostRegisterReadOnlySupported, CU_DEVICE_ATTRIBUTE_READ_ONLY_HOST_REGISTER_SUPPORTED);
  set(all.timelineSemaphoreInteropSupported, CU_DEVICE_ATTRIBUTE_TIMELINE_SEMAPHORE_INTEROP_SUPPORTED);
  set(all.memoryPoolsSupported, CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
  set(all.gpuDirectRDMASupported, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED);
  set(all.gpuDirectRDMAFlushWritesOptions, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS);
  set(all.gpuDirectRDMAWritesOrdering, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING);
  set(all.memoryPoolSupportedHandleTypes, CU_DEVICE_ATTRIBUTE_MEMPOOL_SUPPORTED_HANDLE_TYPES);
  set(all.deferredMappingCudaArraySupported, CU_DEVICE_ATTRIBUTE_DEFERRED_MAPPING_CUDA_ARRAY_SUPPORTED);
  set(all.ipcEventSupported, CU_DEVICE_ATTRIBUTE_IPC_EVENT_SUPPORTED);
  set(all.clusterLaunch, CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH);
  set(all.unifiedFunctionPointers, CU_DEVICE_ATTRIBUTE_UNIFIED_FUNCTION_POINTERS);
  set(all.deviceNumaId, CU_DEVICE_ATTRIBUTE_NUMA_ID);
  set(all.integrated, CU_DEVICE_ATTRIBUTE_INTEGRATED);
  set(all.hostNativeAtomicSupported, CU_DEVICE_ATTRIBUTE_HOST_NATIVE_ATOMIC_SUPPORTED);
  set(all.gpuPciDeviceID, CU_DEVICE_ATTRIBUTE_GPU_PCI_DEVICE_ID);
  set(all.gpuPciSubsystemID, CU_DEVICE_ATTRIBUTE_GPU_PCI_SUBSYSTEM_ID);
  return all;
}

}  // namespace

// The two APIs number attributes alike.
WG_BOTH(cudaDeviceGetAttribute, cuDeviceGetAttribute, int* value, cudaDeviceAttr attribute, int device) {
  const gpus::Card& card = simulator().device(device).card;
  const int number = attribute;
  require(number > 0 && number <= last_attribute(simulator().machine().driver.cuda));
  out(value) = number > last_attribute(13000) ? later_attribute(card.gpu, number)
                                              : card_attribute(card, static_cast<CUdevice_attribute>(number));
}
WG_RUNTIME(cudaGetDeviceProperties, cudaDeviceProp* properties, int device) {
  out(properties) = properties_of(simulator().device(device).card);
}
WG_DRIVER(cuDeviceGetName, char* name, int length, CUdevice device) {
  const gpus::Gpu& gpu = simulator().device(device).card.gpu;
  require(name != nullptr && length > 0);
  name[gpu.name.copy(name, static_cast<size_t>(length) - 1)] = '\0';
}
WG_DRIVER(cuDeviceGetUuid, CUuuid* uuid, CUdevice device) {
  out(uuid) = std::bit_cast<CUuuid>(simulator().device(device).card.uuid());
}
WG_DRIVER(cuDeviceTotalMem, size_t* bytes, CUdevice device) {
  out(bytes) = simulator().device(device).card.gpu.memory_bytes();
}
WG_DRIVER(cuDeviceComputeCapability, int* major, int* minor, CUdevice device) {
  cudaDeviceGetAttribute_body(major, cudaDevAttrComputeCapabilityMajor, device);
  cudaDeviceGetAttribute_body(minor, cudaDevAttrComputeCapabilityMinor, device);
}
WG_RUNTIME(cudaDeviceGetTexture1DLinearMaxWidth, size_t* width, const cudaChannelFormatDesc* format, int device) {
  require(format != nullptr);
  const int bits = format->x + format->y + format->z + format->w;
  out(width) = linear_texture_width(simulator().device(device).card.gpu, static_cast<u64>(std::max(bits, 0)) / 8);
}
WG_DRIVER(cuDeviceGetTexture1DLinearMaxWidth, size_t* width, CUarray_format format, unsigned channels,
          CUdevice device) {
  const cudaChannelFormatDesc described = format_of(format, channels);
  cudaDeviceGetTexture1DLinearMaxWidth_body(width, &described, device);
}

}  // namespace wg::api
