// Prints the status of many calls of CUPTI, and those fields of its records and callbacks that are the same in each
// run. cupti_answers.txt has what CUPTI 13.0 printed on an H200.
#include <cuda.h>
#include <cupti.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#define ASK(...) printf("%s: %d\n", #__VA_ARGS__, int(__VA_ARGS__))
#define KIND(name) CUPTI_ACTIVITY_KIND_##name
constexpr auto RUNTIME = CUPTI_CB_DOMAIN_RUNTIME_API, DRIVER = CUPTI_CB_DOMAIN_DRIVER_API;
constexpr auto RESOURCE = CUPTI_CB_DOMAIN_RESOURCE;
constexpr auto CUSTOM0 = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, CUSTOM1 = CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM1;

__device__ int variable[4];
__global__ void plain(int* data) { data[threadIdx.x] = blockIdx.x; }
__global__ void sharing(int* data) {
  __shared__ int fixed[64];
  extern __shared__ int sized[];
  fixed[threadIdx.x] = sized[threadIdx.x] = data[threadIdx.x];
  __syncthreads();
  data[threadIdx.x] = fixed[31 - threadIdx.x] + sized[31 - threadIdx.x];
}

std::string format(const char* form, ...) {
  char line[400];
  va_list values;
  va_start(values, form);
  vsnprintf(line, sizeof line, form, values);
  va_end(values);
  return line;
}

// Records are printed by call, since the order of a buffer is not promised.
std::multimap<uint32_t, std::string> seen;
std::map<uint32_t, std::string> stream_names{{CUPTI_SYNCHRONIZATION_INVALID_VALUE, "none"}};
uint32_t graph_id;
uint64_t began;
const uint32_t main_thread = pthread_self();

const char* stream_of(uint32_t id) { return stream_names.emplace(id, "other").first->second.c_str(); }

template <class Record>
std::string work(const Record& r) {
  uint64_t now = 0;
  cuptiGetTimestamp(&now);
  return format(" device=%u context=%u stream=%s graph=%d,%d timed=%d", r.deviceId, r.contextId,
                r.graphId != 0 ? "-" : stream_of(r.streamId), r.graphId != 0 && r.graphId == graph_id,
                r.graphNodeId != 0, began < r.start && r.start < r.end && r.end < now);
}

void note(const CUpti_Activity* any) {
  if (any->kind == KIND(CONCURRENT_KERNEL) || any->kind == KIND(KERNEL)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityKernel10*>(any);
    seen.emplace(
        r.correlationId,
        format("  kernel kind=%d %s grid=%d,%d,%d block=%d,%d,%d cluster=%u,%u,%u registers=%d shared=%d+%d local=%u "
               "queued=%d channel=%d",
               r.kind, r.name, r.gridX, r.gridY, r.gridZ, r.blockX, r.blockY, r.blockZ, r.clusterX, r.clusterY,
               r.clusterZ, r.registersPerThread, r.staticSharedMemory, r.dynamicSharedMemory, r.localMemoryPerThread,
               r.queued != 0, r.channelType) +
            work(r));
  } else if (any->kind == KIND(MEMCPY)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityMemcpy6*>(any);
    seen.emplace(r.correlationId, format("  copy kind=%d from=%d to=%d flags=%d bytes=%lu count=%lu", r.copyKind,
                                         r.srcKind, r.dstKind, r.flags, r.bytes, r.copyCount) +
                                      work(r));
  } else if (any->kind == KIND(MEMSET)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityMemset4*>(any);
    seen.emplace(r.correlationId,
                 format("  fill value=%x in=%d flags=%d bytes=%lu", r.value, r.memoryKind, r.flags, r.bytes) + work(r));
  } else if (any->kind == KIND(RUNTIME) || any->kind == KIND(DRIVER)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityAPI*>(any);
    const char* name = "";
    cuptiGetCallbackName(r.kind == KIND(RUNTIME) ? RUNTIME : DRIVER, r.cbid, &name);
    const char* thread = r.threadId == main_thread ? "pthread" : r.threadId == getpid() ? "system" : "?";
    seen.emplace(r.correlationId, format("%s returned=%u process=%d thread=%s timed=%d", name, r.returnValue,
                                         r.processId == getpid(), thread, began < r.start && r.start <= r.end));
  } else if (any->kind == KIND(EXTERNAL_CORRELATION)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityExternalCorrelation*>(any);
    seen.emplace(r.correlationId, format("  external kind=%d id=%lu", r.externalKind, r.externalId));
  } else if (any->kind == KIND(SYNCHRONIZATION)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivitySynchronization2*>(any);
    seen.emplace(r.correlationId,
                 format("  wait type=%d context=%u stream=%s event=%d returned=%u", r.type, r.contextId,
                        stream_of(r.streamId), r.cudaEventId != uint32_t(-1), r.returnValue));
  } else if (any->kind == KIND(CUDA_EVENT)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityCudaEvent2*>(any);
    seen.emplace(r.correlationId, format("  event context=%u stream=%s", r.contextId, stream_of(r.streamId)));
  } else if (any->kind == KIND(DEVICE)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityDevice5*>(any);
    seen.emplace(
        0, format("device %u %s capability=%u.%u flags=%d sms=%u l2=%u constant=%u warp=%u ipc=%u warps=%u blocks=%u "
                  "shared=%u,%u registers=%u,%u threads=%u block=%u,%u,%u grid=%u,%u,%u visible=%d kB/s=%lu kHz=%u",
                  r.id, r.name, r.computeCapabilityMajor, r.computeCapabilityMinor, r.flags, r.numMultiprocessors,
                  r.l2CacheSize, r.constantMemorySize, r.numThreadsPerWarp, r.maxIPC, r.maxWarpsPerMultiprocessor,
                  r.maxBlocksPerMultiprocessor, r.maxSharedMemoryPerMultiprocessor, r.maxSharedMemoryPerBlock,
                  r.maxRegistersPerMultiprocessor, r.maxRegistersPerBlock, r.maxThreadsPerBlock, r.maxBlockDimX,
                  r.maxBlockDimY, r.maxBlockDimZ, r.maxGridDimX, r.maxGridDimY, r.maxGridDimZ, r.isCudaVisible,
                  r.globalMemoryBandwidth, r.coreClockRate));
  } else if (any->kind == KIND(STREAM)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityStream*>(any);
    seen.emplace(r.correlationId, format("  stream context=%u priority=%d flag=%d", r.contextId, r.priority, r.flag));
  } else if (any->kind == KIND(CONTEXT)) {
    const auto& r = *reinterpret_cast<const CUpti_ActivityContext3*>(any);
    stream_names[r.nullStreamId] = "null";
    seen.emplace(0, format("context %u device=%u api=%d sms=%d", r.contextId, r.deviceId, r.computeApiKind,
                           r.numMultiprocessors));
  }
}

size_t buffer_bytes = 1 << 16;

void lend(uint8_t** buffer, size_t* size, size_t* most_records) {
  *buffer = buffer_bytes == 0 ? nullptr : static_cast<uint8_t*>(malloc(buffer_bytes));
  *size = buffer_bytes;
  *most_records = 0;
}

void take(CUcontext, uint32_t, uint8_t* buffer, size_t, size_t used) {
  for (CUpti_Activity* record = nullptr; cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
    note(record);
  free(buffer);
}

void show(const char* title) {
  printf("%s, flushed: %d\n", title, cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  for (auto first = seen.begin(); first != seen.end(); first = seen.upper_bound(first->first)) {
    std::vector<std::string> lines;
    for (auto each = first; each != seen.upper_bound(first->first); ++each) lines.push_back(each->second);
    std::sort(lines.rbegin(), lines.rend());
    for (const std::string& line : lines) printf("  %s\n", line.c_str());
  }
  seen.clear();
}

void on_callback(void* data, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* details) {
  if (domain == RESOURCE) {
    printf("  resource %u context=%d\n", id, static_cast<const CUpti_ResourceData*>(details)->context != nullptr);
    return;
  }
  if (domain == CUPTI_CB_DOMAIN_SYNCHRONIZE) {
    printf("  synchronised %u stream=%d\n", id, static_cast<const CUpti_SynchronizeData*>(details)->stream != nullptr);
    return;
  }
  const auto& call = *static_cast<const CUpti_CallbackData*>(details);
  const bool is_exit = call.callbackSite == CUPTI_API_EXIT;
  if (!is_exit) *call.correlationData = call.correlationId;
  printf("  %s %s %s id=%u context=%d,%u kept=%d", static_cast<char*>(data), is_exit ? "leaves" : "enters",
         call.functionName, id, call.context != nullptr, call.contextUid, *call.correlationData == call.correlationId);
  if (is_exit) printf(" returned=%d", *static_cast<int*>(call.functionReturnValue));
  if (domain == RUNTIME && id == CUPTI_RUNTIME_TRACE_CBID_cudaMemcpy_v3020) {
    const auto& copy = *static_cast<const cudaMemcpy_v3020_params*>(call.functionParams);
    printf(" count=%zu kind=%d", copy.count, copy.kind);
  } else if (domain == RUNTIME && id == CUPTI_RUNTIME_TRACE_CBID_cudaLaunchKernel_v7000) {
    const auto& launch = *static_cast<const cudaLaunchKernel_v7000_params*>(call.functionParams);
    printf(" %s grid=%u block=%u shared=%zu", call.symbolName, launch.gridDim.x, launch.blockDim.x, launch.sharedMem);
  } else if (domain == DRIVER && id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel) {
    const auto& launch = *static_cast<const cuLaunchKernel_params*>(call.functionParams);
    printf(" %s grid=%u block=%u", call.symbolName, launch.gridDimX, launch.blockDimX);
  }
  printf("\n");
}

void ask_before_cuda() {
  uint32_t number = 0;
  uint64_t wide = 0;
  size_t size = 0;
  const char* name = nullptr;
  CUpti_Activity* record = nullptr;
  alignas(8) uint8_t zeros[64]{};
  ASK(cuptiGetVersion(&number));
  ASK(number / 10000);
  ASK(cuptiGetVersion(nullptr));
  ASK(cuptiGetLastError());
  ASK(cuptiGetLastError());
  for (const int result : {0, 1, 12, 14, 21, 35, 39, 46, 500, 999}) {
    name = nullptr;
    const int status = cuptiGetResultString(CUptiResult(result), &name);
    printf("result %d: %d %s\n", result, status, name != nullptr ? name : "null");
  }
  ASK(cuptiGetResultString(CUPTI_SUCCESS, nullptr));
  ASK(cuptiGetErrorMessage(CUPTI_ERROR_INVALID_KIND, &name));
  ASK(cuptiGetErrorMessage(CUPTI_SUCCESS, nullptr));
  for (const auto& [domain, id] : std::vector<std::pair<int, int>>{{1, 0},
                                                                   {1, 243},
                                                                   {1, 307},
                                                                   {1, 442},
                                                                   {1, 5000},
                                                                   {2, 0},
                                                                   {2, 31},
                                                                   {2, 214},
                                                                   {2, 505},
                                                                   {2, 5000},
                                                                   {3, 1},
                                                                   {0, 1},
                                                                   {9, 1}}) {
    name = nullptr;
    const int status = cuptiGetCallbackName(CUpti_CallbackDomain(domain), id, &name);
    printf("callback %d %d: %d %s\n", domain, id, status, status == 0 ? name : "-");
  }
  ASK(cuptiGetCallbackName(RUNTIME, 31, nullptr));
  ASK(cuptiGetTimestamp(nullptr));
  ASK(cuptiGetLastError());
  ASK(cuptiGetLastError());
  ASK(cuptiGetTimestamp(&began));
  ASK(labs(long(began / 1000000000) - time(nullptr)) < 2);
  ASK(cuptiActivityFlushAll(0));
  ASK(cuptiActivityRegisterCallbacks(nullptr, take));
  ASK(cuptiActivityRegisterCallbacks(lend, nullptr));
  ASK(cuptiActivityRegisterCallbacks(lend, take));
  ASK(cuptiActivityFlushAll(0));
  ASK(cuptiActivityFlushAll(8));
  ASK(cuptiActivityFlushPeriod(0));
  ASK(cuptiActivityRegisterTimestampCallback(nullptr));
  ASK(cuptiActivityGetNextRecord(nullptr, 64, &record));
  ASK(cuptiActivityGetNextRecord(zeros, 64, nullptr));
  ASK(cuptiActivityGetNextRecord(zeros, 0, &record));
  ASK(cuptiActivityGetNextRecord(zeros, 64, &record));
  ASK(cuptiActivityGetNumDroppedRecords(nullptr, 0, nullptr));
  ASK(cuptiActivityGetNumDroppedRecords(nullptr, 0, &size));
  for (int attribute = 0; attribute < 11; ++attribute) {
    wide = 0, size = sizeof wide;
    const int status = cuptiActivityGetAttribute(CUpti_ActivityAttribute(attribute), &size, &wide);
    printf("attribute %d: %d size=%zu value=%lu\n", attribute, status, size, wide);
  }
  constexpr auto kLimit = CUPTI_ACTIVITY_ATTR_DEVICE_BUFFER_POOL_LIMIT;
  ASK(cuptiActivityGetAttribute(CUpti_ActivityAttribute(99), &size, &wide));
  ASK(cuptiActivityGetAttribute(kLimit, nullptr, &wide));
  ASK(cuptiActivityGetAttribute(kLimit, &size, nullptr));
  ASK(cuptiActivityGetAttribute(kLimit, &(size = 1), &wide));
  ASK(cuptiActivitySetAttribute(kLimit, &(size = 1), &wide));
  ASK(cuptiActivitySetAttribute(kLimit, &(size = 8), nullptr));
  ASK(cuptiActivitySetAttribute(CUpti_ActivityAttribute(99), &size, &wide));
  ASK(cuptiActivitySetAttribute(kLimit, &size, &(wide = 300)));
  ASK(cuptiActivityGetAttribute(kLimit, &size, &(wide = 0)));
  ASK(wide);
  ASK(cuptiActivityPopExternalCorrelationId(CUSTOM0, &wide));
  ASK(cuptiActivityPushExternalCorrelationId(CUpti_ExternalCorrelationKind(0), 1));
  ASK(cuptiActivityPopExternalCorrelationId(CUpti_ExternalCorrelationKind(0), &wide));
  ASK(cuptiActivityPushExternalCorrelationId(CUSTOM0, 5));
  ASK(cuptiActivityPushExternalCorrelationId(CUSTOM0, 6));
  ASK(cuptiActivityPopExternalCorrelationId(CUSTOM0, nullptr));
  ASK(cuptiActivityPopExternalCorrelationId(CUSTOM0, &wide));
  ASK(wide);
  CUpti_ActivityThreadIdType type;
  ASK(cuptiGetThreadIdType(nullptr));
  ASK(cuptiGetThreadIdType(&type));
  ASK(type);
  ASK(cuptiSetThreadIdType(CUpti_ActivityThreadIdType(7)));
  int support = 0;
  ASK(cuptiComputeCapabilitySupported(9, 0, nullptr));
  ASK(cuptiComputeCapabilitySupported(9, 0, &support));
  ASK(support);
  ASK(cuptiComputeCapabilitySupported(3, 0, &support));
  ASK(support);
  // Those of counters and sampling, and no kind at all.
  for (const int kind : {0, 6, 7, 14, 15, 16, 21, 23, 24, 29, 30, 31, 32, 41, 42, 43, 44}) {
    const int status = cuptiActivityEnable(CUpti_ActivityKind(kind));
    printf("kind %d: %d %d\n", kind, status, cuptiActivityDisable(CUpti_ActivityKind(kind)));
  }
  ASK(cuptiActivityDisable(KIND(MEMCPY)));
  ASK(cuptiActivityEnable(KIND(KERNEL)));
  ASK(cuptiActivityEnable(KIND(CONCURRENT_KERNEL)));
  ASK(cuptiActivityDisable(KIND(KERNEL)));
  ASK(cuptiActivityDisable(KIND(CONCURRENT_KERNEL)));
  ASK(cuptiActivityEnableRuntimeApi(5000, 1));
  ASK(cuptiActivityEnableDriverApi(5000, 1));
}

void ask_for_ids(CUcontext context, cudaStream_t stream) {
  uint32_t id = 0;
  int support = 0;
  ASK(cuptiGetContextId(context, &id));
  ASK(id);
  ASK(cuptiGetContextId(nullptr, &id));
  ASK(cuptiGetContextId(context, nullptr));
  ASK(cuptiGetDeviceId(context, &id));
  ASK(id);
  ASK(cuptiGetDeviceId(nullptr, &id));
  ASK(cuptiGetDeviceId(context, nullptr));
  ASK(cuptiGetStreamId(context, stream, nullptr));
  ASK(cuptiGetStreamIdEx(context, nullptr, 0, &id));
  ASK(stream_names[id] == "null");
  ASK(id);
  ASK(cuptiGetStreamId(nullptr, stream, &id));
  ASK(cuptiGetStreamId(context, stream, &id));
  stream_names[id] = "own";
  ASK(cuptiGetGraphId(nullptr, &id));
  ASK(cuptiGetGraphExecId(nullptr, &id));
  ASK(cuptiDeviceSupported(0, &support));
  ASK(support);
  ASK(cuptiDeviceSupported(99, &support));
  ASK(cuptiDeviceSupported(0, nullptr));
}

void ask_for_callbacks(int* data, CUfunction function) {
  CUpti_SubscriberHandle subscriber = nullptr, second = nullptr;
  uint32_t state = 0;
  size_t count = 0;
  CUpti_DomainTable domains;
  static char name[] = "it";
  ASK(cuptiSupportedDomains(&count, &domains));
  ASK(count);
  ASK(cuptiSupportedDomains(nullptr, &domains));
  ASK(cuptiSubscribe(nullptr, on_callback, name));
  ASK(cuptiUnsubscribe(nullptr));
  ASK(cuptiSubscribe(&subscriber, on_callback, name));
  ASK(cuptiSubscribe(&second, on_callback, name));
  ASK(cuptiEnableDomain(1, nullptr, RUNTIME));
  ASK(cuptiEnableDomain(1, subscriber, CUpti_CallbackDomain(0)));
  ASK(cuptiEnableDomain(1, subscriber, CUpti_CallbackDomain(9)));
  ASK(cuptiEnableCallback(1, subscriber, RUNTIME, 5000));
  ASK(cuptiEnableCallback(1, nullptr, RUNTIME, 31));
  ASK(cuptiGetCallbackState(nullptr, subscriber, RUNTIME, 31));
  ASK(cuptiGetCallbackState(&state, subscriber, RUNTIME, 31));
  ASK(state);
  ASK(cuptiEnableDomain(1, subscriber, RUNTIME));
  ASK(cuptiGetCallbackState(&state, subscriber, RUNTIME, 31));
  ASK(state);
  int host[4];
  cudaMemcpy(host, data, sizeof host, cudaMemcpyDeviceToHost);
  sharing<<<3, 32, 256>>>(data);
  cudaSetDevice(99);
  cudaGetLastError();
  ASK(cuptiEnableAllDomains(0, subscriber));
  ASK(cuptiEnableCallback(1, subscriber, DRIVER, CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
  void* arguments[] = {&data};
  cuLaunchKernel(function, 5, 1, 1, 32, 1, 1, 0, nullptr, arguments, nullptr);
  ASK(cuptiEnableCallback(1, subscriber, RESOURCE, CUPTI_CBID_RESOURCE_STREAM_CREATED));
  ASK(cuptiEnableCallback(1, subscriber, RESOURCE, CUPTI_CBID_RESOURCE_STREAM_DESTROY_STARTING));
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  ASK(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_SYNCHRONIZE));
  cudaStreamSynchronize(stream);
  cudaStreamQuery(stream);
  cudaDeviceSynchronize();
  ASK(cuptiEnableDomain(0, subscriber, CUPTI_CB_DOMAIN_SYNCHRONIZE));
  cudaStreamDestroy(stream);
  ASK(cuptiEnableDomain(0, subscriber, RESOURCE));
  ASK(cuptiEnableCallback(1, subscriber, RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_CREATED));
  ASK(cuptiEnableCallback(1, subscriber, RESOURCE, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING));
  cudaDeviceReset();
  cudaFree(nullptr);
  ASK(cuptiUnsubscribe(subscriber));
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  ask_before_cuda();
  ASK(cuptiActivityEnable(KIND(DEVICE)));
  ASK(cuptiActivityEnable(KIND(CONTEXT)));
  int *data, *pinned, *managed, host[1024]{};
  cudaMalloc(&data, 1 << 16);
  ASK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, 1));
  cudaGetDeviceCount(host);
  cudaGetDevice(host);
  ASK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, 0));
  show("a new context, and one call");
  cudaMallocHost(&pinned, 4096);
  cudaMallocManaged(&managed, 4096);
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaArray_t array;
  const cudaChannelFormatDesc channel = cudaCreateChannelDesc<int>();
  cudaMallocArray(&array, &channel, 16, 16);
  CUcontext context;
  cuCtxGetCurrent(&context);
  CUfunction function;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(plain));
  sharing<<<1, 32, 128>>>(data);
  cudaMemcpyToSymbol(variable, host, 16);
  ask_for_ids(context, stream);

  for (const auto kind :
       {KIND(CONCURRENT_KERNEL), KIND(MEMCPY), KIND(MEMSET), KIND(RUNTIME), KIND(EXTERNAL_CORRELATION)})
    ASK(cuptiActivityEnable(kind));
  cudaMemcpy(data, host, 4096, cudaMemcpyHostToDevice);
  cudaMemcpyAsync(data, pinned, 2048, cudaMemcpyHostToDevice, stream);
  cudaMemcpyAsync(pinned, data, 1024, cudaMemcpyDeviceToHost, stream);
  cudaMemcpy(host, data, 512, cudaMemcpyDeviceToHost);
  cudaMemcpy(data + 1024, data, 256, cudaMemcpyDeviceToDevice);
  cudaMemcpy(managed, data, 128, cudaMemcpyDefault);
  cudaMemcpy2D(data, 256, host, 64, 64, 4, cudaMemcpyHostToDevice);
  cudaMemcpy2DToArray(array, 0, 0, host, 64, 64, 16, cudaMemcpyHostToDevice);
  cudaMemcpy2DFromArray(data, 64, array, 0, 0, 64, 16, cudaMemcpyDeviceToDevice);
  cudaMemcpyToSymbol(variable, host, 16);
  cudaMemcpy(host, pinned, 32, cudaMemcpyHostToHost);
  cudaMemset(data, 0x5a, 4096);
  cudaMemsetAsync(data, 0, 100, stream);
  cudaMemset2D(data, 256, 1, 64, 4);
  plain<<<dim3(4, 3, 2), 32>>>(data);
  cuptiActivityPushExternalCorrelationId(CUSTOM0, 10);
  cuptiActivityPushExternalCorrelationId(CUSTOM0, 11);
  cuptiActivityPushExternalCorrelationId(CUSTOM1, 20);
  sharing<<<2, 32, 512, stream>>>(data);
  cuptiActivityPopExternalCorrelationId(CUSTOM0, nullptr);
  cuptiActivityPopExternalCorrelationId(CUSTOM1, nullptr);
  cudaSetDevice(99);
  cuptiActivityPopExternalCorrelationId(CUSTOM0, nullptr);
  cudaGetLastError();
  cudaLaunchAttribute pairs{cudaLaunchAttributeClusterDimension};
  pairs.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t configuration{4, 32, 0, stream, &pairs, 1};
  cudaLaunchKernelEx(&configuration, plain, data);
  cudaDeviceSynchronize();
  show("work");

  cudaGraph_t graph;
  cudaGraphExec_t instance;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  plain<<<1, 32, 0, stream>>>(data);
  cudaMemcpyAsync(pinned, data, 64, cudaMemcpyDeviceToHost, stream);
  sharing<<<1, 32, 128, stream>>>(data);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&instance, graph);
  ASK(cuptiGetGraphExecId(instance, &graph_id));
  cudaGraphLaunch(instance, stream);
  cudaStreamSynchronize(stream);
  show("a graph");

  ASK(cuptiActivityEnable(KIND(SYNCHRONIZATION)));
  ASK(cuptiActivityEnable(KIND(CUDA_EVENT)));
  cudaEventRecord(event, stream);
  cudaStreamWaitEvent(nullptr, event);
  cudaEventSynchronize(event);
  cudaEventQuery(event);
  cudaStreamSynchronize(stream);
  cudaStreamQuery(stream);
  cudaDeviceSynchronize();
  ASK(cuptiActivityEnable(KIND(STREAM)));
  cudaStream_t urgent;
  cudaStreamCreateWithPriority(&urgent, cudaStreamNonBlocking, -1);
  ASK(cuptiActivityDisable(KIND(STREAM)));
  ASK(cuptiActivityEnableAndDump(KIND(CONTEXT)));
  ASK(cuptiActivityEnableAndDump(KIND(MEMCPY)));
  cudaPeekAtLastError();
  show("waits");
  ASK(cuptiActivityDisable(KIND(SYNCHRONIZATION)));
  ASK(cuptiActivityDisable(KIND(CUDA_EVENT)));

  int device;
  ASK(cuptiActivityEnableRuntimeApi(CUPTI_RUNTIME_TRACE_CBID_cudaGetDevice_v3020, 0));
  cudaGetDevice(&device);
  cudaGetDeviceCount(&device);
  ASK(cuptiActivityDisable(KIND(RUNTIME)));
  cudaGetDeviceCount(&device);
  ASK(cuptiActivityEnable(KIND(RUNTIME)));
  cudaGetDevice(&device);
  ASK(cuptiActivityDisable(KIND(RUNTIME)));
  cudaGetDevice(&device);
  show("chosen calls");

  ASK(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM));
  ASK(cuptiActivityEnable(KIND(DRIVER)));
  void* arguments[] = {&data};
  cuLaunchKernel(function, 5, 1, 1, 32, 1, 1, 0, stream, arguments, nullptr);
  cuMemsetD32Async(CUdeviceptr(data), 0x12345678, 16, stream);
  cuMemcpyDtoH(host, CUdeviceptr(data), 64);
  cuStreamSynchronize(stream);
  ASK(cuptiActivityDisable(KIND(DRIVER)));
  show("the driver");

  cuptiActivityPushExternalCorrelationId(CUSTOM0, 30);
  plain<<<1, 32>>>(data);
  cuptiActivityPopExternalCorrelationId(CUSTOM0, nullptr);
  cudaDeviceSynchronize();
  show("no calls");

  for (const auto kind : {KIND(CONCURRENT_KERNEL), KIND(MEMCPY), KIND(MEMSET), KIND(DEVICE), KIND(CONTEXT)})
    ASK(cuptiActivityDisable(kind));
  plain<<<1, 32>>>(data);
  cudaDeviceSynchronize();
  show("nothing");

  size_t dropped = 0;
  buffer_bytes = 0;
  cuptiActivityEnable(KIND(RUNTIME));
  for (int i = 0; i < 3; ++i) cudaGetDeviceCount(&device);
  cuptiActivityDisable(KIND(RUNTIME));
  show("no buffer");
  for (int i = 0; i < 2; ++i) ASK((cuptiActivityGetNumDroppedRecords(nullptr, 0, &dropped), dropped));
  buffer_bytes = 1 << 16;

  ask_for_callbacks(data, function);
  ASK(cuptiGetLastError());
  ASK(cuptiGetLastError());
  ASK(cuptiFinalize());
}
