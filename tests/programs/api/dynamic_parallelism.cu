// Kernels that launch kernels: their order, the device runtime's other calls, and its limits and errors.
// flags: -rdc=true
#include <string>

#include "apart.h"

#define ASK(...)                                                                              \
  do {                                                                                        \
    const int status_ = (__VA_ARGS__);                                                        \
    printf("%s: %d, last %d\n", #__VA_ARGS__, status_, static_cast<int>(cudaGetLastError())); \
  } while (0)
#define TRY(...)                                                                 \
  do {                                                                           \
    __VA_ARGS__;                                                                 \
    printf("%s: last %d\n", #__VA_ARGS__, static_cast<int>(cudaGetLastError())); \
  } while (0)

__device__ unsigned counter, refusals, deepest;
__device__ int first_error;

__global__ void nothing() {}
__global__ void count() { atomicAdd(&counter, 1); }
// The result depends on the order of the steps.
__global__ void step(unsigned* value, unsigned by) { value[threadIdx.x] = value[threadIdx.x] * 31 + by; }
__global__ void step_below(unsigned* value, unsigned by) { step<<<1, 1>>>(value, by); }
__global__ void say(int number) { printf("%d\n", number); }

void show_counters() {
  SHOW(cudaDeviceSynchronize());
  unsigned values[4];
  MUST(cudaMemcpyFromSymbol(values, counter, 4));
  MUST(cudaMemcpyFromSymbol(values + 1, refusals, 4));
  MUST(cudaMemcpyFromSymbol(values + 2, deepest, 4));
  MUST(cudaMemcpyFromSymbol(values + 3, first_error, 4));
  std::printf("ran %u, refused %u, deepest %u, error %u\n", values[0], values[1], values[2], values[3]);
}

__device__ void note_launch() {
  const cudaError_t status = cudaGetLastError();
  if (status != cudaSuccess && atomicAdd(&refusals, 1) == 0) first_error = status;
}

__global__ void merge_halves(const float* from, float* to, int size) {
  const int own = blockIdx.x * blockDim.x + threadIdx.x, half = size / 2;
  if (own >= size) return;
  const float* other = own < half ? from + half : from;
  int before = 0;
  for (int i = 0; i < half; ++i) before += own < half ? other[i] < from[own] : other[i] <= from[own];
  to[own % half + before] = from[own];
}

__global__ void copy_back(const float* from, float* to, int size) {
  for (int i = threadIdx.x; i < size; i += blockDim.x) to[i] = from[i];
}

__global__ void merge_sort(float* values, float* spare, int size) {
  if (size == 1) return;
  const int half = size / 2;
  merge_sort<<<1, 1, 0, cudaStreamFireAndForget>>>(values, spare, half);
  merge_sort<<<1, 1, 0, cudaStreamFireAndForget>>>(values + half, spare + half, half);
  merge_halves<<<(size + 63) / 64, 64, 0, cudaStreamTailLaunch>>>(values, spare, size);
  copy_back<<<1, 32, 0, cudaStreamTailLaunch>>>(spare, values, size);
  note_launch();
}

void recursion() {
  Rng rng(1);
  Buffer<float> values(generate<float>(256, [&](size_t) { return rng.f32(-1, 1); })), spare(256);
  merge_sort<<<1, 1>>>(values, spare, 256);
  digest("sorted", values);
  show_counters();
}

struct Mixed {
  char letter;
  double weight;
  short table[7];
};

__global__ void shaped(char letter, const __grid_constant__ Mixed mixed, float4 vector, double* out) {
  extern __shared__ double tile[];
  const unsigned thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
  const unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  tile[thread] = letter + mixed.letter * mixed.weight + mixed.table[thread % 7] * vector.w + block;
  __syncthreads();
  out[block * 24 + thread] = tile[23 - thread];
}

__global__ void launch_shapes(double* out) {
  const short own = threadIdx.x;
  shaped<<<dim3(2, 3, 2), dim3(4, 3, 2), 24 * sizeof(double)>>>('a' + own, {3, 0.1 * own, {1, 2, 3, own, 5, 6, 7}},
                                                                {1, 2, 3, 0.5f}, out + own * 288);
}

__global__ void launch_by_hand(unsigned* value, void (*kernel)(unsigned*, unsigned)) {
  auto* buffer = static_cast<unsigned**>(cudaGetParameterBuffer(8, 12));
  buffer[0] = value;
  *reinterpret_cast<unsigned*>(buffer + 1) = 5;
  ASK(cudaLaunchDevice(reinterpret_cast<void*>(step), buffer, 1, 4, 0, nullptr));
  ASK(cudaLaunchDevice(reinterpret_cast<void*>(count), nullptr, 2, 3, 0, nullptr));
  (kernel != nullptr ? kernel : step)<<<1, 2>>>(value, 7);
}

void shapes_and_arguments() {
  Buffer<double> out(40 * 288);
  launch_shapes<<<1, 40>>>(out);
  digest("shapes", out);
  Buffer<unsigned> value(4);
  launch_by_hand<<<1, 1>>>(value, nullptr);
  digest("by hand", value);
  show_counters();
}

__global__ void take_turns(unsigned* values) {
  unsigned* own = values + blockIdx.x;
  if (threadIdx.x == 63) *own = blockIdx.x;
  for (unsigned turn = 0; turn < 6; ++turn) {
    __syncthreads();
    if (threadIdx.x == turn * 11) (turn % 2 == 0 ? step : step_below)<<<1, 1>>>(own, turn);
  }
}

void default_streams() {
  Buffer<unsigned> values(20);
  take_turns<<<20, 64>>>(values);
  step<<<1, 20>>>(values, 9);
  digest("turns", values);
}

__global__ void add(unsigned* to, const unsigned* from) { *to = *to * 7 + *from; }

__global__ void diamond(unsigned* values) {
  unsigned* own = values + 2 * threadIdx.x;
  cudaStream_t left, right;
  cudaEvent_t forked, joined;
  cudaStreamCreateWithFlags(&left, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&right, cudaStreamNonBlocking);
  cudaEventCreateWithFlags(&forked, cudaEventDisableTiming);
  cudaEventCreateWithFlags(&joined, cudaEventDisableTiming);
  step_below<<<1, 1, 0, left>>>(own + 1, threadIdx.x);
  cudaEventRecord(forked, left);
  cudaStreamWaitEvent(right, forked, 0);
  step_below<<<1, 1, 0, right>>>(own + 1, 2);
  step<<<1, 1, 0, left>>>(own, 3);
  cudaEventRecord(joined, right);
  cudaStreamWaitEvent(left, joined, 0);
  add<<<1, 1, 0, left>>>(own, own + 1);
  cudaEventDestroy(forked);
  cudaEventDestroy(joined);
  cudaStreamDestroy(left);
  cudaStreamDestroy(right);
  note_launch();
}

void streams_and_events() {
  Buffer<unsigned> values(16);
  diamond<<<1, 8>>>(values);
  digest("diamonds", values);
  show_counters();
}

__global__ void say_with_tail(int number) {
  say<<<1, 1, 0, cudaStreamTailLaunch>>>(number + 1);
  printf("%d\n", number);
}

__global__ void tails() {
  say_with_tail<<<1, 1, 0, cudaStreamTailLaunch>>>(4);
  say<<<1, 1, 0, cudaStreamTailLaunch>>>(6);
  printf("1\n");
  say_with_tail<<<1, 1, 0, cudaStreamFireAndForget>>>(2);
}

__global__ void iterate(unsigned* value, unsigned left) {
  *value = *value * 3 + left;
  if (left != 0) iterate<<<1, 1, 0, cudaStreamTailLaunch>>>(value, left - 1);
  note_launch();
}

void tail_launches() {
  tails<<<1, 1>>>();
  say<<<1, 1>>>(7);
  Buffer<unsigned> value(1);
  iterate<<<1, 1>>>(value, 500);
  digest("iterated", value);
  show_counters();
}

__global__ void transfer(char* to, char* from) {
  ASK(cudaMemsetAsync(to + 1, 0x1234, 61));
  ASK(cudaMemcpyAsync(to + 30, from + 3, 99, cudaMemcpyDeviceToDevice));
  ASK(cudaMemset2DAsync(to + 256, 32, 7, 5, 4));
  ASK(cudaMemcpy2DAsync(to + 512, 16, from, 24, 9, 6, cudaMemcpyDeviceToDevice));
  ASK(cudaMemset3DAsync(cudaPitchedPtr{to + 1024, 16, 16, 4}, 9, cudaExtent{3, 2, 3}));
  cudaMemcpy3DParms box{};
  box.srcPtr = {from, 32, 32, 5};
  box.srcPos = {1, 2, 1};
  box.dstPtr = {to + 2048, 16, 16, 8};
  box.dstPos = {2, 1, 3};
  box.extent = {6, 3, 2};
  box.kind = cudaMemcpyDeviceToDevice;
  ASK(cudaMemcpy3DAsync(&box));
  ASK(cudaMemcpyAsync(to + 3072, to, 128, cudaMemcpyDeviceToDevice, cudaStreamTailLaunch));
  ASK(cudaMemsetAsync(to + 3584, 1, 8, cudaStreamFireAndForget));
}

__global__ void bad_transfers(char* to, char* from) {
  ASK(cudaMemcpyAsync(to, from, 0, cudaMemcpyDeviceToDevice));
  ASK(cudaMemsetAsync(to, 0, 0));
  ASK(cudaMemcpyAsync(to, from, 4, cudaMemcpyDefault));
  ASK(cudaMemcpyAsync(to, from, 4, cudaMemcpyHostToDevice));
  ASK(cudaMemcpyAsync(to, from, 4, cudaMemcpyDeviceToHost));
  ASK(cudaMemcpyAsync(to, from, 4, cudaMemcpyHostToHost));
  ASK(cudaMemcpy2DAsync(to, 4, from, 16, 8, 2, cudaMemcpyDeviceToDevice));
  ASK(cudaMemcpy2DAsync(to, 16, from, 4, 8, 2, cudaMemcpyDeviceToDevice));
  ASK(cudaMemset2DAsync(to, 4, 0, 8, 2));
  ASK(cudaMemsetAsync(nullptr, 0, 4));
  __shared__ char shared[4];
  char* volatile hidden = shared;
  ASK(cudaMemcpyAsync(to, hidden, 4, cudaMemcpyDeviceToDevice));
}

void copies_and_fills() {
  Buffer<char> to(4096), from(generate<char>(1024, [](size_t i) { return i * 7; }));
  transfer<<<1, 1>>>(to, from);
  const std::vector<char> moved = to.read();
  for (auto part = moved.begin(); part != moved.end(); part += 512)
    digest("moved", std::vector<char>(part, part + 512));
}

void refused_copies() {
  Buffer<char> to(64), from(64);
  bad_transfers<<<1, 1>>>(to, from);
  SHOW(cudaDeviceSynchronize());
}

__global__ void sum_and_free(unsigned* block, unsigned* total) {
  for (int i = 0; i < 16; ++i) atomicAdd(total, block[i]);
  cudaFree(block);
}

__global__ void use_heap(unsigned* total) {
  unsigned* block;
  cudaMalloc(&block, 64);
  for (int i = 0; i < 16; ++i) block[i] = i + threadIdx.x;
  step<<<1, 16>>>(block, 1);
  sum_and_free<<<1, 1>>>(block, total);
  if (threadIdx.x != 0) return;
  ASK(cudaMalloc(&block, size_t{1} << 32));
  printf("%d\n", block == nullptr);
  ASK(cudaMalloc(&block, 0));
  ASK(cudaFree(nullptr));
}

void heap() {
  Buffer<unsigned> total(1);
  use_heap<<<1, 10>>>(total);
  digest("total", total);
}

__global__ void __launch_bounds__(128) bounded() {
  __shared__ volatile int tile[1000];
  tile[threadIdx.x] = 1;
  atomicAdd(&counter, tile[threadIdx.x]);
}

__global__ void query(int sms, int registers) {
  int number = -1;
  size_t size = 0;
  ASK(cudaGetDevice(&number));
  printf("%d\n", number);
  ASK(cudaGetDeviceCount(&number));
  printf("%d\n", number);
  ASK(cudaRuntimeGetVersion(&number));
  printf("%d\n", number);
  ASK(cudaDeviceGetAttribute(&number, cudaDevAttrMultiProcessorCount, 0));
  printf("%d\n", number == sms);
  ASK(cudaDeviceGetAttribute(&number, cudaDevAttrMaxSharedMemoryPerBlockOptin, 0));
  printf("%d\n", number);
  ASK(cudaDeviceGetAttribute(&number, cudaDevAttrWarpSize, 9));
  ASK(cudaDeviceGetAttribute(&number, static_cast<cudaDeviceAttr>(0), 0));
  for (const int limit : {0, 1, 2, 3, 4, 5, 7}) {
    size = 0;
    ASK(cudaDeviceGetLimit(&size, static_cast<cudaLimit>(limit)));
    printf("limit %d = %llu\n", limit, static_cast<unsigned long long>(size));
  }
  cudaFuncCache cache;
  ASK(cudaDeviceGetCacheConfig(&cache));
  printf("%d\n", cache);
  cudaFuncAttributes of;
  memset(&of, 0xff, sizeof of);
  ASK(cudaFuncGetAttributes(&of, reinterpret_cast<const void*>(bounded)));
  printf("%d %d %d %d %d %d %d %d %d %d\n", int(of.sharedSizeBytes), int(of.constSizeBytes), int(of.localSizeBytes),
         of.maxThreadsPerBlock, of.numRegs == registers, of.ptxVersion, of.binaryVersion, of.cacheModeCA,
         of.maxDynamicSharedSizeBytes, of.preferredShmemCarveout);
  for (const int threads : {0, 32, 128, 1024, 2048}) {
    number = -1;
    ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&number, reinterpret_cast<const void*>(count), threads, 0));
    printf("%d\n", number);
  }
  for (const int bytes : {20000, 60000}) {
    ASK(cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&number, reinterpret_cast<const void*>(bounded), 64,
                                                               bytes, 1));
    printf("%d\n", number);
  }
  for (const int code : {0, 1, 9, 69, 12345})
    printf("%s: %s\n", cudaGetErrorName(cudaError_t(code)), cudaGetErrorString(cudaError_t(code)));
}

void queries() {
  int sms = 0;
  cudaFuncAttributes of;
  MUST(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  MUST(cudaFuncGetAttributes(&of, bounded));
  MUST(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 3000));
  MUST(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, 1 << 20));
  query<<<1, 1>>>(sms, of.numRegs);
  SHOW(cudaDeviceSynchronize());
}

__global__ void opted_in() { atomicAdd(&counter, 1000); }

__global__ void misconfigure() {
  TRY(count<<<0, 1>>>());
  TRY(count<<<1, 0>>>());
  TRY(count<<<1, 1025>>>());
  TRY(count<<<1, dim3(1, 1, 65)>>>());
  TRY(count<<<1, dim3(32, 32, 2)>>>());
  TRY(count<<<dim3(1, 65536), 1>>>());
  TRY(count<<<1, 1, 48 * 1024>>>());
  TRY(count<<<1, 1, 48 * 1024 + 1>>>());
  TRY(count<<<1, 1, 1 << 20>>>());
  TRY(opted_in<<<1, 1, 100 * 1024>>>());
  count<<<0, 1>>>();
  count<<<1, 1>>>();
  printf("%d\n", cudaPeekAtLastError());
  printf("%d\n", cudaGetLastError());
  printf("%d\n", cudaGetLastError());
}

__global__ void exceed_bounds() { TRY(bounded<<<1, 256>>>()); }

__global__ void fail_in_odd_threads(unsigned* errors) {
  nothing<<<1, threadIdx.x % 2 * 2000 + 1>>>();
  __syncthreads();
  errors[threadIdx.x] = cudaGetLastError();
}

void bad_configurations() {
  MUST(cudaFuncSetAttribute(opted_in, cudaFuncAttributeMaxDynamicSharedMemorySize, 100 * 1024));
  misconfigure<<<1, 1>>>();
  show_counters();
  Buffer<unsigned> errors(40);
  fail_in_odd_threads<<<1, 40>>>(errors);
  digest("errors", errors);
  exceed_bounds<<<1, 1>>>();
  show_counters();
}

__global__ void use_stream(cudaStream_t foreign) { TRY(count<<<1, 1, 0, foreign>>>()); }

__global__ void misuse_handles() {
  cudaStream_t stream;
  cudaEvent_t event;
  ASK(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
  ASK(cudaStreamCreateWithFlags(&stream, 2));
  ASK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  ASK(cudaEventCreateWithFlags(&event, cudaEventDefault));
  ASK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventBlockingSync));
  ASK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  ASK(cudaStreamWaitEvent(stream, event, 0));
  ASK(cudaStreamWaitEvent(stream, event, 1));
  ASK(cudaEventRecord(event));
  ASK(cudaEventRecord(event, cudaStreamTailLaunch));
  ASK(cudaEventRecord(event, cudaStreamFireAndForget));
  ASK(cudaStreamWaitEvent(cudaStreamTailLaunch, event, 0));
  ASK(cudaStreamWaitEvent(cudaStreamFireAndForget, event, 0));
  TRY(count<<<1, 1, 0, cudaStreamPerThread>>>());
  TRY(count<<<1, 1, 0, cudaStreamLegacy>>>());
  use_stream<<<1, 1, 0, cudaStreamTailLaunch>>>(stream);
  ASK(cudaStreamDestroy(nullptr));
  ASK(cudaEventDestroy(event));
  ASK(cudaStreamDestroy(stream));
}

void bad_handles() {
  misuse_handles<<<1, 1>>>();
  show_counters();
}

// None of them can end before the last has been asked for.
__global__ void launch_tails(int launches) {
  for (int i = 0; i < launches; ++i) {
    count<<<1, 1, 0, cudaStreamTailLaunch>>>();
    note_launch();
  }
}

__global__ void descend(unsigned depth, unsigned most, cudaStream_t stream) {
  deepest = depth;
  if (depth < most) descend<<<1, 1, 0, stream>>>(depth + 1, most, stream);
  note_launch();
}

void pending_launches() {
  for (int round = 0; round < 2; ++round) {
    launch_tails<<<1, 1>>>(3000);
    show_counters();
  }
}

void raised_limit() {
  MUST(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 2500));
  launch_tails<<<1, 1>>>(6000);
  show_counters();
}

void depth() {
  descend<<<1, 1>>>(0, 5000, nullptr);
  show_counters();
}

void depth_of_tails() {
  descend<<<1, 1>>>(0, 5000, cudaStreamTailLaunch);
  show_counters();
}

__global__ void raise_flag(volatile unsigned* flag) { *flag = 1; }

__global__ void wait_for_child(volatile unsigned* flag) {
  *flag = 0;
  raise_flag<<<1, 1, 0, cudaStreamFireAndForget>>>(flag);
  const long long start = clock64();
  while (*flag == 0 && clock64() - start < 2'000'000'000) {
  }
  printf("%u\n", *flag);
}

void polling_parent() {
  Buffer<unsigned> flag(1);
  wait_for_child<<<1, 1>>>(flag);
  SHOW(cudaDeviceSynchronize());
}

void in_a_graph() {
  Buffer<unsigned> values(20);
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t instance;
  MUST(cudaStreamCreate(&stream));
  MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  step_below<<<1, 1, 0, stream>>>(values, 1);
  step<<<1, 20, 0, stream>>>(values, 2);
  MUST(cudaStreamEndCapture(stream, &graph));
  SHOW(cudaGraphInstantiate(&instance, graph));
  for (int round = 0; round < 3; ++round) SHOW(cudaGraphLaunch(instance, stream));
  digest("graph", values);
}

void faulting_child() {
  step_below<<<1, 1>>>(nullptr, 1);
  SHOW(cudaGetLastError());
  SHOW(cudaDeviceSynchronize());
}

__global__ void pass_own_memory(unsigned* volatile* slot, bool is_shared) {
  __shared__ unsigned shared[4];
  unsigned local[4];
  *slot = is_shared ? shared : local;
  TRY(step<<<1, 1>>>(*slot, 1));
}

void private_pointers(bool is_shared) {
  Buffer<unsigned*> slot(1);
  pass_own_memory<<<1, 1>>>(slot, is_shared);
  SHOW(cudaDeviceSynchronize());
}

// With an argument, it runs the one scenario of that name.
int main(int count, char** words) {
  const std::pair<std::string, void (*)()> scenarios[] = {
      {"recursion", recursion},
      {"shapes and arguments", shapes_and_arguments},
      {"default streams", default_streams},
      {"streams and events", streams_and_events},
      {"tail launches", tail_launches},
      {"copies and fills", copies_and_fills},
      {"refused copies", refused_copies},
      {"heap", heap},
      {"queries", queries},
      {"bad configurations", bad_configurations},
      {"bad handles", bad_handles},
      {"pending launches", pending_launches},
      {"raised limit", raised_limit},
      {"depth", depth},
      {"depth of tails", depth_of_tails},
      {"polling parent", polling_parent},
      {"graph", in_a_graph},
      {"faulting child", faulting_child},
      {"local pointer", [] { private_pointers(false); }},
      {"shared pointer", [] { private_pointers(true); }},
  };
  for (const auto& [name, scenario] : scenarios) {
    if (count == 1) apart(name.c_str(), scenario);
    if (count == 2 && name == words[1]) scenario();
  }
}
