// Symbols whose name or form has changed since: those of CUDA 12's runtime, and the driver's earlier versions.
#include "in_program/api/simulator.h"
#include "machine/driver/launch.h"

namespace wg::api {
namespace {

// The first symbol of each pair does what the second does now.
constexpr auto kRenamed = std::to_array<std::pair<const char*, const char*>>({
    {"cudaEventElapsedTime_v2", "cudaEventElapsedTime"},
    {"cudaGraphAddDependencies_v2", "cudaGraphAddDependencies"},
    {"cudaGraphAddNode_v2", "cudaGraphAddNode"},
    {"cudaGraphGetEdges_v2", "cudaGraphGetEdges"},
    {"cudaGraphNodeGetDependencies_v2", "cudaGraphNodeGetDependencies"},
    {"cudaGraphNodeGetDependentNodes_v2", "cudaGraphNodeGetDependentNodes"},
    {"cudaGraphRemoveDependencies_v2", "cudaGraphRemoveDependencies"},
    {"cudaMemAdvise_v2", "cudaMemAdvise"},
    {"cudaMemPrefetchAsync_v2", "cudaMemPrefetchAsync"},
    {"cudaStreamGetCaptureInfo_v3", "cudaStreamGetCaptureInfo"},
    {"cudaStreamUpdateCaptureDependencies_v2", "cudaStreamUpdateCaptureDependencies"},
    {"cudaThreadExit", "cudaDeviceReset"},
    {"cudaThreadGetCacheConfig", "cudaDeviceGetCacheConfig"},
    {"cudaThreadGetLimit", "cudaDeviceGetLimit"},
    {"cudaThreadSetCacheConfig", "cudaDeviceSetCacheConfig"},
    {"cudaThreadSetLimit", "cudaDeviceSetLimit"},
    {"cudaThreadSynchronize", "cudaDeviceSynchronize"},
    {"__cudaLaunchKernel/12", "cudaLaunchKernel/12"},
    {"cudaGetSurfaceObjectResourceDesc/12", "cudaGetTextureObjectResourceDesc/12"},
    {"cuCtxCreate", "cuCtxCreate_v2"},
    {"cuCtxDestroy", "cuCtxDestroy_v2"},
    {"cuCtxPopCurrent", "cuCtxPopCurrent_v2"},
    {"cuCtxPushCurrent", "cuCtxPushCurrent_v2"},
    {"cuDeviceGetUuid", "cuDeviceGetUuid_v2"},
    {"cuDevicePrimaryCtxRelease", "cuDevicePrimaryCtxRelease_v2"},
    {"cuDevicePrimaryCtxReset", "cuDevicePrimaryCtxReset_v2"},
    {"cuDevicePrimaryCtxSetFlags", "cuDevicePrimaryCtxSetFlags_v2"},
    {"cuEventDestroy", "cuEventDestroy_v2"},
    {"cuEventElapsedTime", "cuEventElapsedTime_v2"},
    {"cuGraphInstantiate", "cuGraphInstantiate_v2"},
    {"cuLinkAddData", "cuLinkAddData_v2"},
    {"cuLinkAddFile", "cuLinkAddFile_v2"},
    {"cuLinkCreate", "cuLinkCreate_v2"},
    {"cuMemHostRegister", "cuMemHostRegister_v2"},
    {"cuStreamBatchMemOp", "cuStreamBatchMemOp_v2"},
    {"cuStreamDestroy", "cuStreamDestroy_v2"},
    {"cuStreamWaitValue32", "cuStreamWaitValue32_v2"},
    {"cuStreamWaitValue64", "cuStreamWaitValue64_v2"},
    {"cuStreamWriteValue32", "cuStreamWriteValue32_v2"},
    {"cuStreamWriteValue64", "cuStreamWriteValue64_v2"},
});

[[maybe_unused]] const bool kOlderAreRegistered =
    std::ranges::all_of(kRenamed, [](const auto& names) { return Registrar(names.first, names.second), true; });

// The struct has since grown at its end.
template <size_t kBytes, class Whole, class Ask>
void give_head(void* result, Ask ask) {
  static_assert(kBytes <= sizeof(Whole));
  require(result != nullptr);
  Whole whole{};
  ask(&whole);
  std::memcpy(result, &whole, kBytes);
}

// CUDA 13 dropped eight fields from the middle. They go back in here, with each run between them aligned afresh.
void give_properties(void* result, size_t bytes, int device) {
  require(result != nullptr);
  cudaDeviceProp all{};
  WG_BODY(cudaGetDeviceProperties)(&all, device);
  std::vector<u8> older;
  const auto keep = [&]<class First, class Last>(const First& first, const Last& last) {
    older.resize(round_up(older.size(), alignof(First)));
    older.insert(older.end(), reinterpret_cast<const u8*>(&first), reinterpret_cast<const u8*>(&last + 1));
  };
  const auto restore = [&](CUdevice_attribute attribute) {
    int value = 0;
    WG_BODY(cudaDeviceGetAttribute)(&value, static_cast<cudaDeviceAttr>(attribute), device);
    keep(value, value);
  };
  keep(all.name, all.maxGridSize);
  restore(CU_DEVICE_ATTRIBUTE_CLOCK_RATE);
  keep(all.totalConstMem, all.texturePitchAlignment);
  restore(CU_DEVICE_ATTRIBUTE_GPU_OVERLAP);
  keep(all.multiProcessorCount, all.multiProcessorCount);
  restore(CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT);
  keep(all.integrated, all.canMapHostMemory);
  restore(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  keep(all.maxTexture1D, all.maxTexture1DMipmap);
  restore(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
  keep(all.maxTexture2D, all.maxSurfaceCubemapLayered);
  keep(all.surfaceAlignment, all.unifiedAddressing);
  restore(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE);
  keep(all.memoryBusWidth, all.localL1CacheSupported);
  keep(all.sharedMemPerMultiprocessor, all.hostNativeAtomicSupported);
  restore(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  keep(all.pageableMemoryAccess, all.cooperativeLaunch);
  restore(CU_DEVICE_ATTRIBUTE_COOPERATIVE_MULTI_DEVICE_LAUNCH);
  keep(all.sharedMemPerBlockOptin, all.unifiedFunctionPointers);
  older.resize(bytes);
  std::memcpy(result, older.data(), bytes);
}

// CUDA 12 has a code of its own for a shape that no kernel can have.
template <class Launch>
void with_configuration_error(dim3 grid, dim3 block, Launch launch) {
  try {
    launch();
  } catch (const driver::Error& error) {
    const bool is_possible = driver::is_launchable({grid.x, grid.y, grid.z}, {block.x, block.y, block.z});
    if (error.status() == cudaErrorInvalidValue && !is_possible)
      throw driver::Error(cudaErrorInvalidConfiguration, error.explanation());
    throw;
  }
}

cudaMemLocation location_of_device(int device) {
  return device == cudaCpuDeviceId ? cudaMemLocation{cudaMemLocationTypeHost, 0}
                                   : cudaMemLocation{cudaMemLocationTypeDevice, device};
}

}  // namespace

#define WG_OLDER(runtime_symbol, driver_symbol, body, ...)                                          \
  static void body(__VA_ARGS__);                                                                    \
  static const Registrar body##_in_driver = Registrar::of<Api::kDriver, body>(driver_symbol, body); \
  WG_UNCHECKED(Api::kRuntime, runtime_symbol, body, __VA_ARGS__)

WG_UNCHECKED(Api::kRuntime, "cudaGetDeviceProperties_v2", properties_12, void* result, int device) {
  give_properties(result, 1032, device);
}
WG_UNCHECKED(Api::kRuntime, "cudaGetDeviceProperties/12", properties_11, void* result, int device) {
  give_properties(result, 728, device);
}
WG_UNCHECKED(Api::kRuntime, "cudaPointerGetAttributes/12", pointer_attributes, void* result, const void* pointer) {
  give_head<24, cudaPointerAttributes>(result, [&](auto* whole) { WG_BODY(cudaPointerGetAttributes)(whole, pointer); });
}
WG_UNCHECKED(Api::kRuntime, "cudaGetTextureObjectResourceDesc/12", texture_resource, void* result,
             cudaTextureObject_t texture) {
  give_head<64, cudaResourceDesc>(result, [&](auto* whole) {
    WG_BODY(cudaGetTextureObjectResourceDesc)(whole, texture);
  });
}

WG_UNCHECKED(Api::kRuntime, "cudaLaunchKernel/12", launch_kernel, const void* function, dim3 grid, dim3 block,
             void** arguments, size_t shared_bytes, cudaStream_t stream) {
  with_configuration_error(grid, block, [&] {
    WG_BODY(cudaLaunchKernel)(function, grid, block, arguments, shared_bytes, stream);
  });
}
WG_UNCHECKED(Api::kRuntime, "cudaLaunchCooperativeKernel/12", launch_cooperative, const void* function, dim3 grid,
             dim3 block, void** arguments, size_t shared_bytes, cudaStream_t stream) {
  with_configuration_error(grid, block, [&] {
    WG_BODY(cudaLaunchCooperativeKernel)(function, grid, block, arguments, shared_bytes, stream);
  });
}
WG_UNCHECKED(Api::kRuntime, "cudaLaunchKernelExC/12", launch_configured, const cudaLaunchConfig_t* given,
             const void* function, void** arguments) {
  with_configuration_error(out(given).gridDim, out(given).blockDim, [&] {
    WG_BODY(cudaLaunchKernelExC)(given, function, arguments);
  });
}

WG_OLDER("cudaMemAdvise/12", "cuMemAdvise", advise, const void* pointer, size_t bytes, cudaMemoryAdvise advice,
         int device) {
  WG_BODY(cudaMemAdvise)(pointer, bytes, advice, location_of_device(device));
}
WG_OLDER("cudaMemPrefetchAsync/12", "cuMemPrefetchAsync", prefetch, const void* pointer, size_t bytes, int device,
         cudaStream_t stream) {
  WG_BODY(cudaMemPrefetchAsync)(pointer, bytes, location_of_device(device), 0, stream);
}
// A batch is refused whole, which the index of the failure says as SIZE_MAX.
WG_OLDER("cudaMemcpyBatchAsync/12", "cuMemcpyBatchAsync", copy_batch, void** to, void** from, size_t* sizes,
         size_t count, cudaMemcpyAttributes* attributes, size_t* firsts, size_t attribute_count, size_t* failed,
         cudaStream_t stream) {
  give(failed, SIZE_MAX);
  WG_BODY(cudaMemcpyBatchAsync)(to, from, sizes, count, attributes, firsts, attribute_count, stream);
}
WG_OLDER("cudaMemcpy3DBatchAsync/12", "cuMemcpy3DBatchAsync", copy_box_batch, size_t count,
         cudaMemcpy3DBatchOp* operations, size_t* failed, unsigned long long flags, cudaStream_t stream) {
  give(failed, SIZE_MAX);
  WG_BODY(cudaMemcpy3DBatchAsync)(count, operations, flags, stream);
}

// These have no data on their edges.
WG_OLDER("cudaGraphAddNode/12", "cuGraphAddNode", add_node_without_edge_data, cudaGraphNode_t* node, cudaGraph_t graph,
         const cudaGraphNode_t* after, size_t count, cudaGraphNodeParams* given) {
  WG_BODY(cudaGraphAddNode)(node, graph, after, nullptr, count, given);
}
WG_OLDER("cudaGraphAddDependencies/12", "cuGraphAddDependencies", add_edges, cudaGraph_t graph,
         const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count) {
  WG_BODY(cudaGraphAddDependencies)(graph, from, to, nullptr, count);
}
WG_OLDER("cudaGraphRemoveDependencies/12", "cuGraphRemoveDependencies", remove_edges, cudaGraph_t graph,
         const cudaGraphNode_t* from, const cudaGraphNode_t* to, size_t count) {
  WG_BODY(cudaGraphRemoveDependencies)(graph, from, to, nullptr, count);
}
WG_OLDER("cudaGraphGetEdges/12", "cuGraphGetEdges", get_edges, cudaGraph_t graph, cudaGraphNode_t* from,
         cudaGraphNode_t* to, size_t* count) {
  WG_BODY(cudaGraphGetEdges)(graph, from, to, nullptr, count);
}
WG_OLDER("cudaGraphNodeGetDependencies/12", "cuGraphNodeGetDependencies", get_dependencies, cudaGraphNode_t node,
         cudaGraphNode_t* nodes, size_t* count) {
  WG_BODY(cudaGraphNodeGetDependencies)(node, nodes, nullptr, count);
}
WG_OLDER("cudaGraphNodeGetDependentNodes/12", "cuGraphNodeGetDependentNodes", get_dependents, cudaGraphNode_t node,
         cudaGraphNode_t* nodes, size_t* count) {
  WG_BODY(cudaGraphNodeGetDependentNodes)(node, nodes, nullptr, count);
}
WG_OLDER("cudaStreamUpdateCaptureDependencies/12", "cuStreamUpdateCaptureDependencies", update_capture,
         cudaStream_t stream, cudaGraphNode_t* nodes, size_t count, unsigned flags) {
  WG_BODY(cudaStreamUpdateCaptureDependencies)(stream, nodes, nullptr, count, flags);
}
WG_OLDER("cudaStreamGetCaptureInfo_v2", "cuStreamGetCaptureInfo_v2", capture_info, cudaStream_t stream,
         cudaStreamCaptureStatus* status, unsigned long long* id, cudaGraph_t* graph, const cudaGraphNode_t** nodes,
         size_t* count) {
  WG_BODY(cudaStreamGetCaptureInfo)(stream, status, id, graph, nodes, nullptr, count);
}
WG_OLDER("cudaStreamGetCaptureInfo/12", "cuStreamGetCaptureInfo", capture_id, cudaStream_t stream,
         cudaStreamCaptureStatus* status, unsigned long long* id) {
  capture_info(stream, status, id, nullptr, nullptr, nullptr);
}

WG_UNCHECKED(Api::kDriver, "cuGraphInstantiate_v2", instantiate, cudaGraphExec_t* instance, cudaGraph_t graph,
             cudaGraphNode_t* culprit, char* log, size_t log_size) {
  give(culprit, nullptr);
  if (log_size != 0) give(log, '\0');
  WG_BODY(cudaGraphInstantiateWithFlags)(instance, graph, 0);
}
WG_UNCHECKED(Api::kDriver, "cuCtxCreate_v2", create_context, CUcontext* handle, unsigned flags, CUdevice device) {
  WG_BODY(cuCtxCreate)(handle, nullptr, flags, device);
}
WG_UNCHECKED(Api::kDriver, "cuCtxCreate_v3", create_context_with_affinity, CUcontext* handle,
             CUexecAffinityParam* affinities, int count, unsigned flags, CUdevice device) {
  CUctxCreateParams parameters{affinities, count};
  WG_BODY(cuCtxCreate)(handle, &parameters, flags, device);
}

}  // namespace wg::api
