// Memory and events that two processes share. With no argument, it prints the answers that ipc.h200.txt holds.
#include <cuda.h>

#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "two_processes.h"

#define ASK(...) (printf("%s: %d\n", #__VA_ARGS__, static_cast<int>(__VA_ARGS__)), cudaGetLastError())

namespace {

constexpr unsigned kLazy = cudaIpcMemLazyEnablePeerAccess, kShared = cudaEventInterprocess | cudaEventDisableTiming;

__global__ void fill(int* data, int count, int first) {
  for (int i = threadIdx.x; i < count; i += blockDim.x) data[i] = first + i;
}

long sum_of(const int* data, int count) {
  std::vector<int> copy(count);
  MUST(cudaMemcpy(copy.data(), data, count * sizeof(int), cudaMemcpyDefault));
  long sum = 0;
  for (const int value : copy) sum += value;
  return sum;
}

int* allocated(size_t count) {
  int* data;
  MUST(cudaMalloc(&data, count * sizeof(int)));
  return data;
}

cudaIpcMemHandle_t handle_of(void* data) {
  cudaIpcMemHandle_t handle;
  MUST(cudaIpcGetMemHandle(&handle, data));
  return handle;
}

int* opened(Line line) {
  void* data;
  MUST(cudaIpcOpenMemHandle(&data, line.receive<cudaIpcMemHandle_t>(), kLazy));
  return static_cast<int*>(data);
}

cudaEvent_t sent_event(Line line) {
  cudaEvent_t event;
  cudaIpcEventHandle_t handle;
  MUST(cudaEventCreateWithFlags(&event, kShared));
  MUST(cudaIpcGetEventHandle(&handle, event));
  line.send(handle);
  return event;
}

cudaEvent_t opened_event(Line line) {
  cudaEvent_t event;
  MUST(cudaIpcOpenEventHandle(&event, line.receive<cudaIpcEventHandle_t>()));
  return event;
}

void export_memory(Line line) {
  int *before = allocated(100), *small = allocated(100), *large = allocated(1 << 20), *freed = allocated(1 << 20);
  void *managed, *pinned, *pooled, *mapped;
  int on_stack;
  cudaMallocManaged(&managed, 64);
  cudaMallocHost(&pinned, 64);
  cudaMallocAsync(&pooled, 64, nullptr);
  cudaIpcMemHandle_t handle = handle_of(small), again = handle_of(small);
  ASK(memcmp(&handle, &again, sizeof handle) == 0);
  ASK(cudaIpcGetMemHandle(&again, nullptr));
  ASK(cudaIpcGetMemHandle(&again, &on_stack));
  ASK(cudaIpcGetMemHandle(&again, managed));
  ASK(cudaIpcGetMemHandle(&again, pinned));
  ASK(cudaIpcGetMemHandle(&again, pooled));
  ASK(cudaIpcOpenMemHandle(&mapped, handle, kLazy));
  ASK(cudaIpcCloseMemHandle(small));
  ASK(cudaIpcCloseMemHandle(nullptr));
  fill<<<1, 64>>>(before, 100, 0);
  fill<<<1, 64>>>(small, 100, 1000);
  fill<<<1, 64>>>(large, 1 << 20, 0);
  const cudaIpcMemHandle_t stale = handle_of(freed);
  cudaFree(freed);
  for (const cudaIpcMemHandle_t& each : {handle, handle_of(large + 1000), stale}) line.send(each);
  line.meet();
  ASK(sum_of(small, 100));
  ASK(sum_of(before, 100));
  ASK(cudaFree(large));
  line.meet();
  line.meet();
}

void import_memory(Line line) {
  const auto small = line.receive<cudaIpcMemHandle_t>(), large = line.receive<cudaIpcMemHandle_t>(),
             stale = line.receive<cudaIpcMemHandle_t>();
  cudaIpcMemHandle_t nothing{}, passed_on;
  void *first, *second, *big;
  ASK(cudaIpcOpenMemHandle(&first, small, 0));
  ASK(cudaIpcOpenMemHandle(&first, small, 2));
  ASK(cudaIpcOpenMemHandle(&first, nothing, kLazy));
  ASK(cudaIpcOpenMemHandle(&first, stale, kLazy));
  ASK(cudaIpcOpenMemHandle(&first, small, kLazy));
  ASK(cudaIpcOpenMemHandle(&second, small, kLazy));
  ASK(first == second);
  ASK(cudaIpcOpenMemHandle(&big, large, kLazy));
  ASK(sum_of(static_cast<int*>(first), 100));
  ASK(sum_of(static_cast<int*>(big), 100));
  cudaPointerAttributes attributes;
  CUdeviceptr base;
  size_t size;
  int is_capable = 7;
  cudaPointerGetAttributes(&attributes, first);
  cuMemGetAddressRange(&base, &size, CUdeviceptr(first));
  cuPointerGetAttribute(&is_capable, CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE, CUdeviceptr(first));
  ASK(attributes.type);
  ASK(CUdeviceptr(first) - base);
  ASK(size);
  ASK(is_capable);
  ASK(cudaIpcGetMemHandle(&passed_on, first));
  fill<<<1, 64>>>(static_cast<int*>(first), 100, 2000);
  cudaDeviceSynchronize();
  line.meet();
  line.meet();
  ASK(sum_of(static_cast<int*>(big), 100));
  ASK(cudaIpcCloseMemHandle(static_cast<int*>(first) + 1));
  ASK(cudaIpcCloseMemHandle(first));
  ASK(cudaMemset(first, 0, 4));
  ASK(cudaIpcCloseMemHandle(first));
  ASK(cudaIpcCloseMemHandle(first));
  ASK(cudaFree(big));
  ASK(cudaIpcCloseMemHandle(big));
  line.meet();
}

void export_event(Line line) {
  cudaEvent_t plain, shared, same;
  cudaIpcEventHandle_t handle;
  cudaEventCreateWithFlags(&plain, cudaEventDisableTiming);
  ASK(cudaEventCreateWithFlags(&shared, kShared));
  ASK(cudaIpcGetEventHandle(&handle, plain));
  ASK(cudaIpcGetEventHandle(&handle, nullptr));
  ASK(cudaIpcGetEventHandle(&handle, shared));
  ASK(cudaIpcOpenEventHandle(&same, handle));
  line.send(handle);
  line.meet();
  // The record waits behind a host function, until the other process has asked.
  cudaLaunchHostFunc(
      nullptr, [](void* held) { static_cast<Line*>(held)->receive<char>(); }, &line);
  cudaEventRecord(shared);
  line.send('r');
  cudaDeviceSynchronize();
  line.meet();
  ASK(cudaEventDestroy(shared));
  line.meet();
  line.meet();
}

void import_event(Line line) {
  const auto handle = line.receive<cudaIpcEventHandle_t>();
  cudaIpcEventHandle_t nothing{}, passed_on;
  cudaEvent_t event, again;
  float time;
  ASK(cudaIpcOpenEventHandle(&event, nothing));
  ASK(cudaIpcOpenEventHandle(&event, handle));
  ASK(cudaIpcOpenEventHandle(&again, handle));
  ASK(event == again);
  ASK(cudaIpcGetEventHandle(&passed_on, event));
  ASK(cudaEventQuery(event));
  line.meet();
  line.receive<char>();
  ASK(cudaEventQuery(event));
  ASK(cudaStreamWaitEvent(nullptr, event));
  ASK(cudaStreamQuery(nullptr));
  line.send('g');
  ASK(cudaEventSynchronize(event));
  ASK(cudaStreamSynchronize(nullptr));
  ASK(cudaEventElapsedTime(&time, event, again));
  line.meet();
  line.meet();
  ASK(cudaEventRecord(event));
  ASK(cudaEventSynchronize(again));
  ASK(cudaEventDestroy(event));
  line.meet();
}

constexpr auto kDescriptor = cudaMemHandleTypePosixFileDescriptor;

cudaMemPool_t pool_with(cudaMemAllocationHandleType type) {
  cudaMemPoolProps properties{cudaMemAllocationTypePinned, type, {cudaMemLocationTypeDevice, 0}};
  cudaMemPool_t pool;
  MUST(cudaMemPoolCreate(&pool, &properties));
  return pool;
}

void export_pool(Line line) {
  cudaMemPool_t pool = pool_with(kDescriptor), other = pool_with(kDescriptor), plain = pool_with(cudaMemHandleTypeNone);
  int descriptor, *first, *second, *elsewhere, *unshared;
  cudaMemPoolPtrExportData data;
  cudaMallocAsync(&first, 400, pool, nullptr);
  cudaMallocAsync(&second, 400, pool, nullptr);
  cudaMallocAsync(&elsewhere, 400, other, nullptr);
  cudaMallocAsync(&unshared, 400, plain, nullptr);
  fill<<<1, 64>>>(first, 100, 0);
  fill<<<1, 64>>>(second, 100, 1000);
  cudaDeviceSynchronize();
  ASK(cudaMemPoolExportPointer(&data, elsewhere));
  ASK(cudaMemPoolExportToShareableHandle(&descriptor, plain, kDescriptor, 0));
  ASK(cudaMemPoolExportToShareableHandle(&descriptor, pool, cudaMemHandleTypeWin32, 0));
  ASK(cudaMemPoolExportToShareableHandle(&descriptor, pool, kDescriptor, 1));
  ASK(cudaMemPoolExportToShareableHandle(nullptr, pool, kDescriptor, 0));
  ASK(cudaMemPoolExportToShareableHandle(&descriptor, other, kDescriptor, 0));
  ASK(cudaMemPoolExportToShareableHandle(&descriptor, pool, kDescriptor, 0));
  ASK(cudaMemPoolExportPointer(nullptr, first));
  ASK(cudaMemPoolExportPointer(&data, unshared));
  ASK(cudaMemPoolExportPointer(&data, allocated(4)));
  ASK(cudaMemPoolExportPointer(&data, first + 1));
  line.send_descriptor(descriptor);
  for (int* each : {first, second, elsewhere}) {
    MUST(cudaMemPoolExportPointer(&data, each));
    line.send(data);
  }
  line.meet();
  ASK(sum_of(second, 100));
  ASK(cudaFreeAsync(first, nullptr));
}

void import_pool(Line line) {
  void* descriptor = reinterpret_cast<void*>(static_cast<intptr_t>(line.receive_descriptor()));
  cudaMemPoolPtrExportData first, second, elsewhere, nothing{}, passed_on;
  for (cudaMemPoolPtrExportData* each : {&first, &second, &elsewhere}) *each = line.receive<cudaMemPoolPtrExportData>();
  cudaMemPool_t pool, holder = nullptr;
  void *one, *two, *more;
  int exported;
  ASK(cudaMemPoolImportFromShareableHandle(&pool, descriptor, kDescriptor, 1));
  ASK(cudaMemPoolImportFromShareableHandle(&pool, reinterpret_cast<void*>(999), kDescriptor, 0));
  ASK(cudaMemPoolImportFromShareableHandle(nullptr, descriptor, kDescriptor, 0));
  ASK(cudaMemPoolImportFromShareableHandle(&pool, descriptor, kDescriptor, 0));
  cudaMemLocation device{cudaMemLocationTypeDevice, 0};
  cudaMemAccessFlags access;
  cudaMemPoolGetAccess(&access, pool, &device);
  ASK(access);
  ASK(cudaMallocAsync(&more, 64, pool, nullptr));
  ASK(cudaDeviceSetMemPool(0, pool));
  ASK(cudaMemPoolExportToShareableHandle(&exported, pool, kDescriptor, 0));
  ASK(cudaMemPoolImportPointer(&one, pool_with(kDescriptor), &first));
  ASK(cudaMemPoolImportPointer(&one, pool, &nothing));
  ASK(cudaMemPoolImportPointer(&one, pool, &elsewhere));
  ASK(cudaMemPoolImportPointer(&one, pool, &first));
  ASK(cudaMemPoolImportPointer(&two, pool, &second));
  ASK(cudaMemPoolImportPointer(&more, pool, &second));
  ASK(more == two);
  ASK(sum_of(static_cast<int*>(one), 100));
  cuPointerGetAttribute(&holder, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, CUdeviceptr(one));
  ASK(holder == pool);
  ASK(cudaMemPoolExportPointer(&passed_on, one));
  ASK(cudaIpcCloseMemHandle(one));
  fill<<<1, 64>>>(static_cast<int*>(two), 100, 2000);
  ASK(cudaFreeAsync(two, nullptr));
  ASK(cudaFree(one));
  ASK(cudaFree(one));
  ASK(cudaMemPoolTrimTo(pool, 0));
  ASK(cudaMemPoolDestroy(pool));
  cudaDeviceSynchronize();
  line.meet();
}

int answers() {
  return in_two_processes(export_memory, import_memory) + in_two_processes(export_event, import_event) +
         in_two_processes(export_pool, import_pool);
}

struct alignas(16) Pair {
  unsigned long long low, high;
};
struct Counters {
  Pair pair;
  int whole;
  float real;
};

__global__ void count(Counters* counters, int rounds) {
  for (int round = 0; round < rounds; ++round) {
    atomicAdd(&counters->whole, 1);
    atomicAdd(&counters->real, 1);
    if (threadIdx.x != 0) continue;
    for (Pair old{}, seen;; old = seen) {
      seen = atomicCAS(&counters->pair, old, Pair{old.low + 1, old.high + 2});
      if (seen.low == old.low) break;
    }
  }
}

void count_together(Line line, void* counters) {
  for (const int rounds : {1, 19'999}) {
    line.meet();
    count<<<4, 32>>>(static_cast<Counters*>(counters), rounds);
    MUST(cudaDeviceSynchronize());
  }
  line.meet();
}

int atomics() {
  return in_two_processes(
      [](Line line) {
        int* memory = allocated(sizeof(Counters));
        MUST(cudaMemset(memory, 0, sizeof(Counters)));
        MUST(cudaDeviceSynchronize());
        line.send(handle_of(memory));
        count_together(line, memory);
        Counters total;
        MUST(cudaMemcpy(&total, memory, sizeof total, cudaMemcpyDefault));
        printf("%d %.0f %llu %llu\n", total.whole, total.real, total.pair.low, total.pair.high);
      },
      [](Line line) { count_together(line, opened(line)); });
}

__global__ void add(int* data, int amount) { data[threadIdx.x] += amount; }

// The two take turns at one buffer, in order only by their events. The first changes its stream each time.
int turns() {
  constexpr int kTurns = 60;
  return in_two_processes(
      [](Line line) {
        int* data = allocated(32);
        line.send(handle_of(data));
        const cudaEvent_t own = sent_event(line), other = opened_event(line);
        cudaStream_t streams[2];
        for (cudaStream_t& stream : streams) cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
        for (int turn = 0; turn < kTurns; ++turn) {
          line.meet();
          MUST(cudaStreamWaitEvent(streams[turn % 2], other));
          add<<<1, 32, 0, streams[turn % 2]>>>(data, turn);
          MUST(cudaEventRecord(own, streams[turn % 2]));
          line.meet();
        }
        MUST(cudaDeviceSynchronize());
        printf("%ld\n", sum_of(data, 32));
        line.meet();
        cudaFree(data);
      },
      [](Line line) {
        int* data = opened(line);
        const cudaEvent_t other = opened_event(line), own = sent_event(line);
        fill<<<1, 32>>>(data, 32, 0);
        for (int turn = 0; turn < kTurns; ++turn) {
          MUST(cudaStreamWaitEvent(nullptr, other));
          add<<<1, 32>>>(data, 1000);
          MUST(cudaEventRecord(own));
          line.meet();
          line.meet();
        }
        MUST(cudaIpcCloseMemHandle(data));
        line.meet();
      });
}

__global__ void count_until(volatile int* counts) {
  int own = 0;
  for (; counts[0] == 0; ++own) counts[1] = counts[1] + 1;
  counts[2] = own;
}

// Memory is exported under a running kernel, which must lose none of its stores.
int busy() {
  return in_two_processes(
      [](Line line) {
        int* counts = allocated(3);
        MUST(cudaMemset(counts, 0, 12));
        count_until<<<1, 1>>>(counts);
        line.meet();
        line.send(handle_of(counts));
        printf("%ld\n", sum_of(counts + 1, 1) - sum_of(counts + 2, 1));
      },
      [](Line line) {
        fill<<<1, 1>>>(allocated(1), 1, 0);
        MUST(cudaDeviceSynchronize());
        line.meet();
        fill<<<1, 1>>>(opened(line), 1, 1);
        MUST(cudaDeviceSynchronize());
      });
}

int recorder_dies() {
  return in_two_processes(
      [](Line line) {
        const cudaEvent_t event = sent_event(line);
        cudaLaunchHostFunc(
            nullptr, [](void*) { pause(); }, nullptr);
        MUST(cudaEventRecord(event));
        line.meet();
        line.meet();
        _exit(0);
      },
      [](Line line) {
        const cudaEvent_t event = opened_event(line);
        line.meet();
        MUST(cudaStreamWaitEvent(nullptr, event));
        line.meet();
        cudaDeviceSynchronize();
      });
}

}  // namespace

int main(int count, char** arguments) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  const std::map<std::string, int (*)()> scenarios{
      {"answers", answers}, {"atomics", atomics}, {"turns", turns}, {"busy", busy}, {"recorder_dies", recorder_dies}};
  return scenarios.at(count > 1 ? arguments[1] : "answers")();
}
