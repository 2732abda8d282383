// flags: -lcuda
// The limits on stacks, the heap and printf: their values, when they may change, and the memory that they take.
#include <cmath>

#include "apart.h"

template <int kBytes>
__global__ void with_frame(int at) {
  volatile char frame[kBytes];
  frame[at] = 1;
  frame[at + 1] = frame[at];
}
__global__ void bare() {}
__global__ void allocates(size_t bytes) { free(malloc(bytes)); }
__global__ void prints(bool really) {
  if (really) printf("%d\n", 1);
}

size_t free_bytes() {
  size_t available = 0, total = 0;
  MUST(cudaMemGetInfo(&available, &total));
  return available;
}

double at_first;

// Shows a step's status, the limit after it, and roughly how much memory has gone since the first step.
template <class Step>
void show(const char* what, size_t value, cudaLimit which, Step step) {
  if (at_first == 0) at_first = free_bytes();
  const cudaError_t status = step();
  std::printf("%s %zu: %s", what, value, name_of(status));
  MUST(cudaDeviceSynchronize());
  size_t limit = 0;
  MUST(cudaDeviceGetLimit(&limit, which));
  std::printf(", limit %zu", limit);
  if (status == cudaSuccess) std::printf(", %ld GiB gone", std::lround((at_first - free_bytes()) / (1 << 30)));
  std::printf("\n");
}

void set(cudaLimit which, size_t value) {
  show("set to", value, which, [&] { return cudaDeviceSetLimit(which, value); });
}

template <int kBytes>
void launch_frame() {
  show("frame of", kBytes, cudaLimitStackSize, [] {
    with_frame<kBytes><<<1, 1>>>(0);
    return cudaGetLastError();
  });
}

int main() {
  apart("stack limits", [] {
    for (size_t bytes :
         {1024, 2048, 1025, 4096, 32768, 100000, 409600, 512, 16, 0, 1024, 523264, 523712, 523713, 524288, 524289})
      set(cudaLimitStackSize, bytes);
    set(cudaLimitStackSize, size_t{1} << 32);
    set(cudaLimitStackSize, ~size_t{0});
  });
  apart("frames", [] {
    launch_frame<512>();
    launch_frame<8192>();
    launch_frame<4096>();
    launch_frame<20000>();
    set(cudaLimitStackSize, 1024);
    launch_frame<409600>();
    launch_frame<507904>();
    launch_frame<520192>();
    launch_frame<522240>();
    launch_frame<523008>();
    launch_frame<523264>();
    launch_frame<600000>();
    launch_frame<512>();
  });
  apart("frames in a graph", [] {
    cudaStream_t stream{};
    cudaGraph_t graph{};
    cudaGraphExec_t instance{};
    MUST(cudaStreamCreate(&stream));
    show("capture of", 8192, cudaLimitStackSize, [&] {
      MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
      with_frame<8192><<<1, 1, 0, stream>>>(0);
      return cudaStreamEndCapture(stream, &graph);
    });
    show("instance of", 8192, cudaLimitStackSize, [&] { return cudaGraphInstantiate(&instance, graph); });
    show("launch of", 8192, cudaLimitStackSize, [&] { return cudaGraphLaunch(instance, stream); });
    set(cudaLimitStackSize, 1024);
    show("launch of", 8192, cudaLimitStackSize, [&] { return cudaGraphLaunch(instance, stream); });
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    SHOW(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
    SHOW(cudaStreamEndCapture(stream, &graph));
  });
  apart("with 1 GiB free", [] {
    void* most = nullptr;
    MUST(cudaMalloc(&most, free_bytes() - (1 << 30)));
    launch_frame<8192>();
    launch_frame<4096>();
    set(cudaLimitStackSize, 8192);
    set(cudaLimitMallocHeapSize, size_t{2} << 30);
    show("malloc of", 16, cudaLimitMallocHeapSize, [] {
      allocates<<<1, 1>>>(16);
      return cudaGetLastError();
    });
    MUST(cudaFree(most));
    with_frame<8192><<<1, 1>>>(0);
    SHOW(cudaGetLastError());
  });
  apart("the heap", [] {
    for (size_t bytes : {0ul, 5000001ul, 1ul << 30, 16ul << 30, 17ul << 30, 64ul << 30, 1ul << 40, 64ul << 20})
      set(cudaLimitMallocHeapSize, bytes);
    bare<<<1, 1>>>();
    set(cudaLimitMallocHeapSize, 128 << 20);
    show("malloc of", 16, cudaLimitMallocHeapSize, [] {
      allocates<<<1, 1>>>(16);
      return cudaGetLastError();
    });
    set(cudaLimitMallocHeapSize, 128 << 20);
    set(cudaLimitMallocHeapSize, 256 << 20);
    set(cudaLimitPrintfFifoSize, 1 << 20);
  });
  apart("printf", [] {
    for (size_t bytes : {0ul, 1000001ul, 1ul << 28, 1ul << 20}) set(cudaLimitPrintfFifoSize, bytes);
    bare<<<1, 1>>>();
    set(cudaLimitPrintfFifoSize, 2 << 20);
    prints<<<1, 1>>>(false);
    set(cudaLimitPrintfFifoSize, 2 << 20);
    set(cudaLimitPrintfFifoSize, 4 << 20);
    set(cudaLimitMallocHeapSize, 16 << 20);
  });
  apart("the others", [] {
    for (size_t bytes : {0, 1, 33, 128, 129}) set(cudaLimitMaxL2FetchGranularity, bytes);
    for (size_t bytes : {0, 1, 32768000, 32768001}) set(cudaLimitPersistingL2CacheSize, bytes);
    for (size_t count : {0, 33, 4096, 1000000}) set(cudaLimitDevRuntimePendingLaunchCount, count);
    size_t value = 0;
    SHOW(cuCtxGetLimit(&value, CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED));
    SHOW(cuCtxSetLimit(CU_LIMIT_CIG_SHMEM_FALLBACK_ENABLED, 1));
  });
}
