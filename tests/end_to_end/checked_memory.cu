// The memory model, the bounds of variables, undefined values, and the host's side. See check_scenarios.h.
#include <cooperative_groups.h>

#include <atomic>
#include <cstdlib>
#include <future>
#include <mutex>
#include <thread>

#include "check_scenarios.h"

using namespace std::chrono_literals;

template <bool kFixed>
__global__ void last_block_sums(int* parts, int* ticket) {
  parts[blockIdx.x] = blockIdx.x;
  __threadfence();
  if (atomicAdd(ticket, 1) != gridDim.x - 1) return;
  if (kFixed) __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block) sum += parts[block];  // no_acquire: global-race
  ticket[1] = sum;
}
SCENARIO(no_acquire) {
  Words parts(8), ticket(2);
  EITHER(last_block_sums)<<<8, 1>>>(parts, ticket);
}

template <bool kFixed>
__global__ void reverse(int* cells, int* out) {
  cells[threadIdx.x] = 1;
  __syncthreads();
  out[threadIdx.x] = kFixed ? cells[63 - threadIdx.x] : __ldg(&cells[63 - threadIdx.x]);  // non_coherent: global-race
}
SCENARIO(non_coherent) {
  Words cells(64), out(64);
  EITHER(reverse)<<<1, 64>>>(cells, out);
}

// Each block overwrites what the one before it has read, once that one's flag is up.
__global__ void shift_in_place(int* cells, volatile int* flags, int step) {
  const int value = cells[blockIdx.x + 1];
  flags[2 + blockIdx.x] = value + 100;
  while (blockIdx.x != 0 && flags[2 + blockIdx.x - step] < (step == 1 ? 100 : 0)) {
  }
  cells[blockIdx.x] = value;  // wrong_flag: global-race
}
SCENARIO(wrong_flag) {
  Words cells(3), flags(4);
  shift_in_place<<<2, 1>>>(cells, flags, fixed ? 1 : 2);
}

__global__ void count_and_write(int* counter, int* cells, int value) {
  __threadfence();
  atomicAdd(counter, 1);
  cells[threadIdx.x] = value;  // common_counter: stream-race
}
SCENARIO(common_counter) {
  Words counter(1), cells(64);
  for (const int value : {0, 1})
    count_and_write<<<1, 32, 0, new_stream()>>>(counter, cells + (fixed ? 32 * value : 0), value);
  cudaDeviceSynchronize();
}

// Spare threads repeat the loads of the first 64, as Triton's do.
__global__ void double_in_place(int* cells, int* copies, int copiers) {
  int value;
  asm volatile("ld.global.b32 %0, [%1];" : "=r"(value) : "l"(cells + threadIdx.x % 64));  // spare_threads: global-race
  if (threadIdx.x < 64) cells[threadIdx.x] = 2 * value;
  if (threadIdx.x < copiers) copies[threadIdx.x] = value;
}
SCENARIO(spare_threads) {
  Words cells(64), copies(128);
  double_in_place<<<1, 128>>>(cells, copies, fixed ? 64 : 128);
}

// Every lane stores the warp's sum of squares, as Triton's do, and the two halves have rounded it differently.
template <bool kFixed>
__global__ void sum_squares(const int* in, int* out) {
  __shared__ float total;
  const float x = 1.0F / (3 + in[threadIdx.x]);
  float sum = x * x;
  if (kFixed) sum = fmaf(x, x, __shfl_xor_sync(~0U, sum, 16));
  for (int step = 8; step != 0; step /= 2) sum += __shfl_xor_sync(~0U, sum, step);
  total = sum;  // half_sums: shared-race
  __syncthreads();
  out[threadIdx.x] = __float_as_int(total);
}
SCENARIO(half_sums) {
  Words in(32), out(32);
  EITHER(sum_squares)<<<1, 32>>>(in, out);
}

template <bool kFixed>
__global__ void add_to_last(__half* halves, int* out) {
  if (kFixed) atomicAdd(&halves[2], __float2half(1));
  if (!kFixed) *out = reinterpret_cast<int*>(halves)[1];  // last_pair: out-of-bounds
}
SCENARIO(last_pair) {
  Words out(1);
  __half* halves;
  cudaMalloc(&halves, 6), cudaMemset(halves, 0, 6);
  EITHER(add_to_last)<<<1, 1>>>(halves, out);
  cudaFree(halves);
}

__global__ void clear_bins(int count, int* out) {
  __shared__ int bins[36], gains[40];
  if (threadIdx.x < 40) gains[threadIdx.x] = threadIdx.x;
  __syncthreads();
  if (threadIdx.x < count) bins[threadIdx.x] = out[0];  // shared_variable: out-of-bounds
  __syncthreads();
  out[1 + threadIdx.x] = bins[threadIdx.x % 35] + gains[threadIdx.x % 39];
}
SCENARIO(shared_variable) {
  Words out(65);
  clear_bins<<<1, 64>>>(fixed ? 36 : 37, out);
}

// One instruction may use two variables if the program chooses between them.
__global__ void choose_buffers(int rounds, int* out) {
  __shared__ int one[64], two[64], small[32];
  int *from = one, *to = two;
  (threadIdx.x < 32 ? small : two)[threadIdx.x] = 0;
  from[threadIdx.x] = threadIdx.x;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    __syncthreads();
    to[threadIdx.x] = from[63 - threadIdx.x] + (round % 2 == 0 ? small[threadIdx.x % 32] : 1);
    int* const next = from;
    from = to, to = next;
  }
  __syncthreads();
  out[threadIdx.x] = (threadIdx.x % 2 == 0 ? small : two)[threadIdx.x % 2 == 0 ? threadIdx.x / 2 : threadIdx.x];
}
SCENARIO(chosen_variable) {
  Words out(64);
  choose_buffers<<<1, 64>>>(3, out);
}

__constant__ int taps[8] = {1}, weights[12] = {2};
__device__ int totals[8], limits[12];
__global__ void filter(int taps_used, int totals_used) {
  const int tap = taps[min(threadIdx.x, taps_used - 1)] + weights[threadIdx.x / 4];  // constant_variable: out-of-bounds
  if (threadIdx.x < totals_used) totals[threadIdx.x] = tap;                          // static_variable: out-of-bounds
  if (threadIdx.x == 31) limits[11] = tap;
}
SCENARIO(constant_variable) { filter<<<1, 32>>>(fixed ? 8 : 9, 8); }
SCENARIO(static_variable) { filter<<<1, 32>>>(8, fixed ? 8 : 9); }

__global__ void use_heap(int written, int read, bool frees_first, int* out) {
  volatile int* cells = static_cast<int*>(malloc(8 * sizeof(int)));
#pragma unroll 1
  for (int i = 0; i < written; ++i) cells[i] = i;  // heap_overrun: out-of-bounds
  if (frees_first) free(const_cast<int*>(cells));
  const int first = cells[0];  // heap_freed: use-after-free
  *out = first + cells[read];  // heap_unwritten: uninitialized
  if (!frees_first) free(const_cast<int*>(cells));
}
void run_heap(int written, int read, bool frees_first) {
  Words out(1);
  use_heap<<<1, 1>>>(written, read, frees_first, out);
  out.print();
}
SCENARIO(heap_overrun) { run_heap(fixed ? 8 : 9, 1, false); }
SCENARIO(heap_freed) { run_heap(8, 1, !fixed); }
SCENARIO(heap_unwritten) { run_heap(4, fixed ? 3 : 4, false); }

__device__ __noinline__ int fetch(const int* cells, long index) { return cells[index]; }
__global__ void fetch_twice(int* cells, long second) {
  const int first = fetch(cells, 0);
  cells[1] = first + fetch(cells, second);  // second_caller: out-of-bounds
}
SCENARIO(second_caller) {
  Words cells(4);
  fetch_twice<<<1, 1>>>(cells, fixed ? 3 : 4);
}

struct Fields {
  unsigned kind : 4, level : 12, id : 16;
};
__global__ void set_kinds(Fields* cells) { cells[threadIdx.x].kind = threadIdx.x; }  // other_field: uninitialized
template <bool kFixed>
__global__ void count_kinds(const Fields* cells, int* out) {
  if ((kFixed ? cells[threadIdx.x].kind : cells[threadIdx.x].level) == 1) out[threadIdx.x] = 1;
}
SCENARIO(other_field) {
  Words cells(32, false), out(32);
  set_kinds<<<1, 32>>>(reinterpret_cast<Fields*>(cells.at));
  EITHER(count_kinds)<<<1, 32>>>(reinterpret_cast<Fields*>(cells.at), out);
  cells.print();
}

__global__ void count_flags(const int* flags, unsigned wanted, int* out) {
  *out = __popc(__ballot_sync(~0U, flags[threadIdx.x] != 0) & wanted);  // through_vote: uninitialized
}
SCENARIO(through_vote) {
  Words flags(32, false), out(1);
  cudaMemset(flags, 0, 8 * sizeof(int));
  count_flags<<<1, 32>>>(flags, fixed ? 0xff : 0x1ff, out);
  out.print();
}

// A square root branches on its argument.
__global__ void roots(const int* in, int count, int* out) {
  const float root = sqrtf(__int_as_float(in[threadIdx.x]));  // dropped_root: uninitialized
  const float other = __shfl_xor_sync(~0U, root, 1);
  out[threadIdx.x] = threadIdx.x < count ? __float_as_int(other) : 0;
}
SCENARIO(dropped_root) {
  Words in(32, false), out(32);
  cudaMemset(in, 0, 8 * sizeof(int));
  roots<<<1, 32>>>(in, fixed ? 8 : 9, out);
  out.print();
}

__global__ void add_one(int* sum) { atomicAdd(sum, 1); }  // fresh_managed: uninitialized
SCENARIO(fresh_managed) {
  int* sum;
  cudaMallocManaged(&sum, sizeof(int));
  if (fixed) *sum = 0;
  add_one<<<1, 32>>>(sum);
  cudaDeviceSynchronize();
  cudaFree(sum);
}

__global__ void fill(int* cells, int value) { cells[blockIdx.x * blockDim.x + threadIdx.x] = value; }
SCENARIO(short_grid) {
  Words out(96, false);
  fill<<<fixed ? 3 : 2, 32>>>(out, 1);  // short_grid: uninitialized
  out.print();
}

__global__ void add_for_host(int* sum) { atomicAdd_system(sum, 1); }  // system_sum: stream-race
SCENARIO(system_sum) {
  int* sum;
  cudaMallocManaged(&sum, sizeof(int));
  *sum = 0;
  add_for_host<<<1, 32>>>(sum);
  if (fixed) cudaDeviceSynchronize();
  printf("%d\n", *sum);
  cudaFree(sum);
}

SCENARIO(written_to_file) {
  int* results;
  cudaMallocHost(&results, 64 * sizeof(int));
  fill<<<1, 32>>>(results, 1);
  if (fixed) cudaDeviceSynchronize();
  fwrite(results, sizeof(int), 32, tmpfile());  // written_to_file: stream-race
  cudaFreeHost(results);
}

SCENARIO(registered_source) {
  Words cells(1024);
  int* source = static_cast<int*>(calloc(1024, sizeof(int)));
  cudaHostRegister(source, 1024 * sizeof(int), 0);
  cudaMemcpyAsync(cells, source, 1024 * sizeof(int), cudaMemcpyHostToDevice);  // registered_source: stream-race
  if (fixed) cudaDeviceSynchronize();
  source[5] = 1;
  cudaDeviceSynchronize();
  cudaHostUnregister(source), free(source);
}

SCENARIO(staged_upload) {
  Words cells(32);
  cudaMemcpy(cells, cells.host.data(), 32 * sizeof(int), cudaMemcpyHostToDevice);  // staged_upload: stream-race
  if (fixed) cudaDeviceSynchronize();
  fill<<<1, 32, 0, new_stream()>>>(cells, 1);
  cudaDeviceSynchronize();
}

void capture_and_launch(void (*enqueue)(int*, const int*, cudaStream_t)) {
  Words cells(32);
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  enqueue(cells, cells.host.data(), stream);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, stream);
  fill<<<1, 32, 0, stream>>>(cells, 1);
  cudaDeviceSynchronize();
}
SCENARIO(freed_source) {
  capture_and_launch([](int* to, const int* kept, cudaStream_t stream) {
    const std::vector<int> own(32);
    cudaMemcpyAsync(to, fixed ? kept : own.data(), 128, cudaMemcpyDefault, stream);  // freed_source: use-after-free
  });
}
SCENARIO(freed_node_source) {
  Words cells(32);
  auto* source = new std::vector<int>(32);
  cudaGraph_t graph;
  cudaGraphNode_t node;
  cudaGraphExec_t replay;
  cudaGraphCreate(&graph, 0);
  cudaGraphAddMemcpyNode1D(&node, graph, nullptr, 0, cells, source->data(), 128, cudaMemcpyHostToDevice);
  cudaGraphInstantiate(&replay, graph);
  if (!fixed) delete source;
  cudaGraphLaunch(replay, nullptr);  // freed_node_source: use-after-free
  fill<<<1, 32>>>(cells, 1);
}
SCENARIO(local_source) {
  static volatile auto enqueue = +[](int* to, const int* kept, cudaStream_t stream) {
    const int own[32] = {*kept};
    cudaMemcpyAsync(to, fixed ? kept : own, 128, cudaMemcpyDefault, stream);  // local_source: use-after-free
  };
  capture_and_launch(enqueue);
}

// The second thread starts its work once the first is done, which it learns in a way that each scenario chooses.
template <class First, class Second>
void share_scratch(First after_first, Second before_second) {
  Words scratch(32);
  const auto work = [&](int value) {
    const cudaStream_t stream = new_stream();
    fill<<<1, 32, 0, stream>>>(scratch, value);  // two_threads: stream-race
    cudaStreamSynchronize(stream);
  };
  std::thread second([&] { before_second(), work(2); });
  std::thread first([&] { work(1), after_first(); });
  second.join(), first.join();
  work(3);
}
SCENARIO(two_threads) {
  std::mutex lock;
  std::atomic<bool> is_done = false;
  share_scratch(
      [&] {
        if (fixed) lock.lock(), lock.unlock();
        is_done = true;
      },
      [&] {
        while (!is_done) {
        }
      });
}
SCENARIO(host_function_signals) {
  Words scratch(32);
  std::promise<void> done;
  const std::future<void> result = done.get_future();
  std::thread second([&] {
    result.wait();
    fill<<<1, 32, 0, new_stream()>>>(scratch, 2);
  });
  std::thread first([&] {
    const cudaStream_t stream = new_stream();
    fill<<<1, 32, 0, stream>>>(scratch, 1);
    cudaLaunchHostFunc(
        stream, [](void* promise) { static_cast<std::promise<void>*>(promise)->set_value(); }, &done);
  });
  second.join(), first.join();
  cudaDeviceSynchronize();
}
// The second thread is inside its one wait before the first makes any call.
SCENARIO(joined_thread) {
  Words scratch(32);
  const auto work = [&](int value) {
    const cudaStream_t stream = new_stream();
    fill<<<1, 32, 0, stream>>>(scratch, value);
    cudaStreamSynchronize(stream);
  };
  std::atomic<bool> may_start = false;
  std::thread first([&] {
    while (!may_start) {
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    work(1);
  });
  std::thread second([&] {
    may_start = true;
    first.join();
    work(2);
  });
  second.join();
}
SCENARIO(polled_flag) {
  std::atomic<bool> is_done = false;
  share_scratch([&] { is_done = true; },
                [&] {
                  do std::this_thread::yield();
                  while (!is_done);
                });
}
