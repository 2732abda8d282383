// flags: -lcuda
// needs: sm_90
// Which arguments are refused for streams, events, allocations, pools and graphs.
#include "apart.h"

__global__ void nothing() {}
__global__ void takes(int) {}
__global__ void __cluster_dims__(2) pairs() {}
__global__ void __cluster_dims__(4) quads() {}
void on_host(void*) {}

void streams() {
  cudaStream_t stream{};
  CUstream raw{};
  MUST(cudaStreamCreate(&stream));
  SHOW(cudaStreamCreate(nullptr));
  SHOW(cuStreamCreate(&raw, 2));
  SHOW(cudaStreamDestroy(nullptr));
  SHOW(cudaStreamDestroy(cudaStreamLegacy));
  SHOW(cudaStreamDestroy(cudaStreamPerThread));
  SHOW(cuStreamDestroy(nullptr));
  SHOW(cudaStreamGetFlags(stream, nullptr));
  SHOW(cudaStreamGetPriority(stream, nullptr));
  SHOW(cudaStreamGetId(stream, nullptr));
  SHOW(cudaStreamCopyAttributes(stream, stream));
  SHOW(cudaStreamCopyAttributes(nullptr, stream));
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureMode(3)));
  SHOW(cudaStreamUpdateCaptureDependencies(stream, nullptr, nullptr, 0, 0));
  SHOW(cudaStreamWaitEvent(stream, nullptr));
  SHOW(cudaLaunchHostFunc(stream, nullptr, nullptr));
  SHOW(cudaStreamAddCallback(stream, nullptr, nullptr, 0));
  cudaStreamCaptureMode mode = cudaStreamCaptureMode(3);
  SHOW(cudaThreadExchangeStreamCaptureMode(&mode));
  Buffer<int> cells(4);
  const auto cell = reinterpret_cast<CUdeviceptr>(cells.ptr);
  SHOW(cuStreamWriteValue32(stream, cell + 2, 0, 0));
  SHOW(cuStreamWriteValue64(stream, cell + 4, 0, 0));
  SHOW(cuStreamWriteValue32(stream, 0, 0, 0));
  SHOW(cuStreamWriteValue32(stream, cell, 0, 1));
  SHOW(cuStreamWriteValue32(stream, cell, 0, 64));
  SHOW(cuStreamWaitValue32(stream, cell, 0, 64));
  SHOW(cuStreamBatchMemOp(stream, 0, nullptr, 0));
  SHOW(cudaSetDeviceFlags(3));
  SHOW(cudaSetDeviceFlags(0x100));
  SHOW(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync));
  SHOW(cudaDeviceEnablePeerAccess(0, 0));
  SHOW(cudaDeviceDisablePeerAccess(0));
  SHOW(cudaDeviceSynchronize());
}

void events() {
  cudaEvent_t event{};
  float time = 0;
  for (unsigned flags = 0; flags <= 8; ++flags) std::printf(" %d", cudaEventCreateWithFlags(&event, flags));
  std::printf("\n");
  MUST(cudaEventCreate(&event));
  SHOW(cudaEventCreate(nullptr));
  SHOW(cudaEventRecord(nullptr));
  SHOW(cudaEventQuery(nullptr));
  SHOW(cudaEventSynchronize(nullptr));
  SHOW(cudaEventDestroy(nullptr));
  SHOW(cuEventDestroy(nullptr));
  SHOW(cudaEventRecordWithFlags(event, nullptr, 2));
  SHOW(cudaEventElapsedTime(&time, event, nullptr));
  SHOW(cudaEventElapsedTime(&time, event, event));
  SHOW(cuEventElapsedTime(&time, event, event));
}

void allocations() {
  void* memory = nullptr;
  CUdeviceptr raw = 0;
  size_t pitch = 7;
  cudaPitchedPtr box{};
  SHOW(cudaMallocPitch(&memory, &pitch, 0, 4));
  VALUE(pitch);
  SHOW(cudaMallocPitch(&memory, &pitch, 100, 0));
  VALUE(pitch);
  SHOW(cudaMallocPitch(&memory, nullptr, 16, 4));
  SHOW(cudaMallocPitch(&memory, &pitch, size_t{1} << 31, 1));
  SHOW(cudaMallocPitch(&memory, &pitch, size_t{1} << 33, size_t{1} << 33));
  SHOW(cudaMallocPitch(&memory, &pitch, ~size_t{0}, 1));
  SHOW(cudaMalloc3D(&box, {100, 4, 0}));
  VALUE(box.pitch);
  SHOW(cuMemAllocPitch(&raw, &pitch, 0, 4, 4));
  SHOW(cuMemAllocPitch(&raw, &pitch, 16, 4, 2));
  SHOW(cudaMallocManaged(&memory, 0));
  SHOW(cudaMallocManaged(&memory, 16, cudaMemAttachSingle));
  SHOW(cuMemAllocManaged(&raw, 0, CU_MEM_ATTACH_GLOBAL));
  SHOW(cudaMallocHost(&memory, 0));
  SHOW(cuMemAllocHost(&memory, 0));
  SHOW(cuMemHostAlloc(&memory, 0, 0));
  SHOW(cuMemFree(0));
  SHOW(cuMemFreeHost(nullptr));
  SHOW(cudaMemGetInfo(nullptr, nullptr));
  memory = &pitch;
  SHOW(cudaMalloc(&memory, size_t{1} << 45));
  VALUE(memory == nullptr);
  MUST(cudaMallocHost(&memory, 4096));
  SHOW(cudaFree(memory));
  SHOW(cudaFreeHost((char*)memory + 16));
  SHOW(cudaFreeAsync(memory, nullptr));
}

void pools() {
  cudaMemPool_t pool{};
  const auto create = [&](int type, int handles, int place, int id, size_t most) {
    cudaMemPoolProps given{cudaMemAllocationType(type), cudaMemAllocationHandleType(handles)};
    given.location = {cudaMemLocationType(place), id}, given.maxSize = most;
    return cudaMemPoolCreate(&pool, &given);
  };
  SHOW(create(0, 0, 1, 0, 0));
  SHOW(create(1, 0, 0, 0, 0));
  SHOW(create(1, 0, 1, -1, 0));
  SHOW(create(1, 0, 2, 0, 0));
  SHOW(create(1, 0, 3, 0, 0));
  SHOW(create(1, 0, 3, 99, 0));
  SHOW(create(1, 0, 4, 0, 0));
  SHOW(create(1, 1, 1, 0, 0));
  SHOW(create(1, 2, 1, 0, 0));
  SHOW(create(1, 4, 1, 0, 0));
  SHOW(create(1, 64, 1, 0, 0));
  SHOW(create(1, 1, 2, 0, 0));
  SHOW(create(1, 0, 1, 0, 1));
  void* memory = nullptr;
  uint64_t figure = 5;
  SHOW(cudaMallocFromPoolAsync(&memory, 1 << 20, pool, nullptr));
  SHOW(cudaFreeAsync((char*)memory + 16, nullptr));
  SHOW(cudaMallocFromPoolAsync(&memory, 1 << 30, pool, nullptr));
  SHOW(cudaMallocFromPoolAsync(&memory, 16, nullptr, nullptr));
  SHOW(cudaMallocAsync(&memory, size_t{1} << 45, nullptr));
  SHOW(cudaMallocAsync(&memory, ~size_t{0}, nullptr));
  SHOW(cudaMallocAsync((void**)nullptr, 16, nullptr));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &figure));
  SHOW(cudaMemPoolSetAttribute(pool, cudaMemPoolReuseAllowOpportunistic, &figure));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttr(0), &figure));
  SHOW(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrReleaseThreshold, nullptr));
  SHOW(cudaMemPoolSetAccess(pool, nullptr, 0));
  const cudaMemAccessDesc reading{{cudaMemLocationTypeDevice, 0}, cudaMemAccessFlagsProtRead};
  const cudaMemAccessDesc absent{{cudaMemLocationTypeDevice, 9}, cudaMemAccessFlagsProtReadWrite};
  const cudaMemAccessDesc host{{cudaMemLocationTypeHost, 0}, cudaMemAccessFlagsProtReadWrite};
  SHOW(cudaMemPoolSetAccess(pool, &reading, 1));
  SHOW(cudaMemPoolSetAccess(pool, &absent, 1));
  SHOW(cudaMemPoolSetAccess(pool, &host, 1));
  SHOW(cudaMemPoolTrimTo(nullptr, 0));
  SHOW(cudaMemPoolDestroy(nullptr));
  SHOW(cudaDeviceSetMemPool(0, nullptr));
  SHOW(cudaDeviceSetMemPool(9, pool));
  SHOW(cudaDeviceGetMemPool(&pool, 9));
  SHOW(cudaDeviceGetDefaultMemPool(&pool, 9));
  SHOW(cudaDeviceGraphMemTrim(9));
}

void graphs() {
  cudaGraph_t graph{}, other{};
  cudaGraphNode_t first{}, second{}, foreign{}, node{};
  cudaGraphExec_t instance{};
  MUST(cudaGraphCreate(&graph, 0));
  MUST(cudaGraphCreate(&other, 0));
  const cudaKernelNodeParams kernel{(void*)nothing, 1, 1};
  MUST(cudaGraphAddKernelNode(&first, graph, nullptr, 0, &kernel));
  MUST(cudaGraphAddEmptyNode(&second, graph, &first, 1));
  MUST(cudaGraphAddEmptyNode(&foreign, other, nullptr, 0));
  const cudaGraphNode_t twice[] = {first, first}, none[] = {nullptr};
  SHOW(cudaGraphAddEmptyNode(&node, graph, twice, 2));
  SHOW(cudaGraphAddEmptyNode(&node, graph, none, 1));
  SHOW(cudaGraphAddEmptyNode(&node, graph, nullptr, 1));
  SHOW(cudaGraphAddEmptyNode(&node, graph, &foreign, 1));
  SHOW(cudaGraphAddEmptyNode(&node, nullptr, nullptr, 0));
  SHOW(cudaGraphAddDependencies(graph, &first, &first, nullptr, 1));
  SHOW(cudaGraphAddDependencies(graph, nullptr, nullptr, nullptr, 0));
  SHOW(cudaGraphRemoveDependencies(graph, &second, &first, nullptr, 1));
  SHOW(cudaGraphRemoveDependencies(graph, nullptr, nullptr, nullptr, 0));
  SHOW(cudaGraphAddChildGraphNode(&node, other, nullptr, 0, nullptr));
  SHOW(cudaGraphAddEventRecordNode(&node, other, nullptr, 0, nullptr));
  SHOW(cudaGraphAddMemFreeNode(&node, other, nullptr, 0, nullptr));
  const cudaKernelNodeParams no_kernel{nullptr, 1, 1}, no_arguments{(void*)takes, 1, 1}, of_host{(void*)on_host, 1, 1};
  SHOW(cudaGraphAddKernelNode(&node, other, nullptr, 0, &no_kernel));
  SHOW(cudaGraphAddKernelNode(&node, other, nullptr, 0, &no_arguments));
  SHOW(cudaGraphAddKernelNode(&node, other, nullptr, 0, &of_host));
  SHOW(cudaGraphKernelNodeSetParams(second, &kernel));
  SHOW(cudaGraphKernelNodeCopyAttributes(first, second));

  size_t count = 0;
  SHOW(cudaGraphGetNodes(graph, &node, &count));
  SHOW(cudaGraphGetEdges(graph, &node, nullptr, nullptr, &(count = 1)));
  SHOW(cudaGraphNodeFindInClone(&node, first, other));
  SHOW(cudaGraphInstantiate(&instance, graph, 16));
  SHOW(cudaGraphInstantiate(&instance, graph, cudaGraphInstantiateFlagUpload));
  SHOW(cudaGraphInstantiate(&instance, graph, cudaGraphInstantiateFlagUseNodePriority));
  unsigned long long flags = 0;
  MUST(cudaGraphExecGetFlags(instance, &flags));
  VALUE(flags);
  SHOW(cudaGraphNodeSetEnabled(instance, second, 0));
  SHOW(cudaGraphNodeSetEnabled(instance, foreign, 0));
  SHOW(cudaGraphNodeSetEnabled(instance, first, 2));
  const cudaKernelNodeParams too_large{(void*)nothing, 1, 2000};
  SHOW(cudaGraphExecKernelNodeSetParams(instance, first, &too_large));
  SHOW(cudaGraphLaunch(nullptr, nullptr));
  SHOW(cudaGraphUpload(nullptr, nullptr));
  SHOW(cudaGraphExecDestroy(nullptr));
  SHOW(cudaGraphDestroy(nullptr));
  SHOW(cudaGraphDestroyNode(nullptr));
  cudaUserObject_t object{};
  SHOW(cudaUserObjectCreate(&object, nullptr, on_host, 0, cudaUserObjectNoDestructorSync));
  SHOW(cudaUserObjectCreate(&object, nullptr, on_host, 1, 0));
  SHOW(cudaUserObjectCreate(&object, nullptr, nullptr, 1, cudaUserObjectNoDestructorSync));
}

void transfer_nodes() {
  cudaGraph_t other{};
  cudaGraphNode_t node{};
  MUST(cudaGraphCreate(&other, 0));
  Buffer<int> cells(64);
  const auto fill = [&](size_t offset, size_t pitch, unsigned value, unsigned element, size_t width, size_t height) {
    const cudaMemsetParams given{(char*)cells.ptr + offset, pitch, value, element, width, height};
    return cudaGraphAddMemsetNode(&node, other, nullptr, 0, &given);
  };
  SHOW(fill(0, 0, 0x100, 1, 4, 1));
  SHOW(fill(0, 0, 0x10000, 2, 4, 1));
  SHOW(fill(0, 0, 0, 8, 4, 1));
  SHOW(fill(2, 0, 0, 4, 4, 1));
  SHOW(fill(0, 0, 0, 4, 4, 0));
  SHOW(fill(0, 8, 0, 4, 4, 2));
  SHOW(fill(0, 18, 0, 4, 4, 2));
  SHOW(fill(0, 0, 0, 4, 65, 1));
  int plain[4] = {};
  SHOW(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, cells, plain, 0, cudaMemcpyDefault));
  SHOW(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, cells, plain, 4, cudaMemcpyDeviceToHost));
  SHOW(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, cells, cells + 1, 4, cudaMemcpyHostToHost));
  SHOW(cudaGraphAddMemcpyNode1D(&node, other, nullptr, 0, cells, plain, 4, cudaMemcpyKind(9)));
}

// Does a node keep the cluster of the kernel that it had before?
void replaced_kernels() {
  for (bool is_captured : {false, true}) {
    cudaStream_t stream{};
    cudaGraph_t graph{};
    cudaGraphNode_t node{};
    cudaGraphExec_t instance{};
    size_t count = 1;
    const cudaKernelNodeParams before{(void*)pairs, 2, 1}, odd{(void*)nothing, 3, 1}, wider{(void*)quads, 4, 1};
    if (is_captured) {
      MUST(cudaStreamCreate(&stream));
      MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      pairs<<<2, 1, 0, stream>>>();
      MUST(cudaStreamEndCapture(stream, &graph));
      MUST(cudaGraphGetNodes(graph, &node, &count));
    } else {
      MUST(cudaGraphCreate(&graph, 0));
      MUST(cudaGraphAddKernelNode(&node, graph, nullptr, 0, &before));
    }
    MUST(cudaGraphInstantiate(&instance, graph));
    SHOW(cudaGraphExecKernelNodeSetParams(instance, node, &odd));
    SHOW(cudaGraphExecKernelNodeSetParams(instance, node, &wider));
    SHOW(cudaGraphKernelNodeSetParams(node, &odd));
    SHOW(cudaGraphKernelNodeSetParams(node, &wider));
    SHOW(cudaGraphInstantiate(&instance, graph));
  }
}

// Which refusals also end a capture.
void refusals_in_captures() {
  cudaStream_t stream{};
  MUST(cudaStreamCreate(&stream));
  Buffer<char> cells(64);
  const auto captured = [&](const char* what, auto call) {
    cudaGraph_t graph{};
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    const int status = call();
    std::printf("%s: %d, end %d\n", what, status, cudaStreamEndCapture(stream, &graph));
  };
  const auto with = [&](int id, unsigned value) {
    cudaLaunchAttribute attribute{cudaLaunchAttributeID(id)};
    attribute.val.sharedMemCarveout = value;
    const cudaLaunchConfig_t configuration{1, 1, 0, stream, &attribute, 1};
    return cudaLaunchKernelEx(&configuration, nothing);
  };
  captured("carve-out", [&] { return with(cudaLaunchAttributePreferredSharedMemoryCarveout, 500); });
  captured("domain", [&] { return with(cudaLaunchAttributeMemSyncDomain, 5); });
  captured("null event", [&] { return with(cudaLaunchAttributeLaunchCompletionEvent, 0); });
  captured("unknown attribute", [&] { return with(999, 0); });
  captured("no arguments", [&] { return cudaLaunchKernel((void*)takes, 1, 1, nullptr, 0, stream); });
  captured("no kernel", [&] { return cudaLaunchKernel((void*)on_host, 1, 1, nullptr, 0, stream); });
  captured("long copy", [&] { return cudaMemcpyAsync(cells, cells + 32, 4096, cudaMemcpyDefault, stream); });
  captured("direction", [&] { return cudaMemcpyAsync(cells, cells + 32, 4, cudaMemcpyKind(9), stream); });
  captured("pitch", [&] { return cudaMemcpy2DAsync(cells, 4, cells + 32, 4, 8, 2, cudaMemcpyDefault, stream); });
  captured("heap", [&] { return cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 << 20); });
  captured("printf", [&] { return cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 20); });
  captured("fetch size", [&] { return cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32); });
}

void functions() {
  cudaFuncAttributes attributes{};
  int number = 0;
  size_t bytes = 0;
  const char* name = nullptr;
  SHOW(cudaFuncGetAttributes(nullptr, (void*)nothing));
  SHOW(cudaFuncGetAttributes(&attributes, (void*)nullptr));
  SHOW(cudaFuncGetAttributes(&attributes, (void*)on_host));
  SHOW(cudaFuncSetAttribute((void*)on_host, cudaFuncAttributeMaxDynamicSharedMemorySize, 0));
  SHOW(cudaFuncSetCacheConfig((void*)on_host, cudaFuncCachePreferL1));
  SHOW(cudaFuncGetName(&name, (void*)on_host));
  SHOW(cudaFuncGetParamInfo((void*)takes, 1, &bytes, &bytes));
  SHOW(cudaFuncGetParamInfo((void*)takes, 0, nullptr, &bytes));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, (void*)on_host, 32, 0));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(nullptr, (void*)nothing, 32, 0));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, (void*)nothing, 32, 0, 2));
  SHOW(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, (void*)nothing, 32, size_t{1} << 32));
  VALUE(number);
  SHOW(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, (void*)nothing, 1, 2000));
  MUST(cudaFuncSetAttribute(nothing, cudaFuncAttributeMaxDynamicSharedMemorySize, 64 << 10));
  for (int carveout : {0, 10, 25}) {
    MUST(cudaFuncSetAttribute(nothing, cudaFuncAttributePreferredSharedMemoryCarveout, carveout));
    for (int blocks : {1, 2, 3, 8}) {
      MUST(cudaOccupancyAvailableDynamicSMemPerBlock(&bytes, (void*)nothing, blocks, 32));
      std::printf("carve-out %d, %d blocks: %zu\n", carveout, blocks, bytes);
    }
  }
}

int main() {
  apart("streams", streams);
  apart("events", events);
  apart("allocations", allocations);
  apart("pools", pools);
  apart("graphs", graphs);
  apart("transfer nodes", transfer_nodes);
  apart("replaced kernels", replaced_kernels);
  apart("refusals in captures", refusals_in_captures);
  apart("functions", functions);
}
