// Kernels for the debugger to stop in. The first argument names one, and comments name the lines that tests use.
#include <cooperative_groups.h>

#include <cassert>
#include <cstdio>
#include <string>

constexpr int kThreads = 320;

__device__ __noinline__ int collatz(int start) {
  int steps = 0;  // @callee
  for (int walk = start; walk > 1 && steps < 6; ++steps) {
    walk = walk % 2 == 0 ? walk / 2 : 3 * walk + 1;
  }
  return steps;
}

__device__ __forceinline__ int mixed(int value, int* scratch) {
  scratch[value % 4] += value;  // @inlined
  return scratch[(value + 1) % 4] ^ value;
}

// It diverges, calls, spills to its stack, waits at barriers, and races for a counter.
__global__ void busy(int* data, int* counter, int rounds) {
  __shared__ int tile[kThreads];
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  int scratch[4] = {1, 2, 3, 4};

  int value = data[i];  // @load
  for (int round = 0; round < rounds; ++round) {
    tile[threadIdx.x] = value + round;  // @share
    __syncthreads();
    value += tile[(threadIdx.x + 33) % kThreads];  // @gather
    if (value % 3 == 0) {
      value += collatz(value % 50);  // @call
    }
    value = mixed(value & 0xffff, scratch);  // @mix
    value += __shfl_xor_sync(~0U, value, 1) + atomicAdd(counter, 1);
    __syncthreads();
  }
  data[i] = value;  // @store
}

__global__ void stray(int* data, int index) {
  int value = data[threadIdx.x];
  if (threadIdx.x == 5) data[index] = value;  // @fault
}

__global__ void doubt(int* data) {
  assert(data[threadIdx.x] != 7);  // @assert
}

__global__ void hold(int* data) {
  data[threadIdx.x] = 1;
  if (threadIdx.x == 3) __brkpt();  // @brkpt
  data[threadIdx.x] += 1;
  if (data[0] != 2) __trap();
}

__global__ void race(int* data) {
  __shared__ int cells[64];
  cells[threadIdx.x] = data[threadIdx.x];
  data[threadIdx.x] = cells[63 - threadIdx.x];  // @race
}

__global__ void forever(volatile int* data) {
  while (data[0] == 0) data[1] += 1;  // @forever
}

__global__ void stuck(int* data) {
  asm volatile("bar.sync %0, 64;" ::"r"(threadIdx.x / 32 + 1));  // @stuck
  data[0] = 1;
}

__global__ void talk(int* data) {
  int* own = static_cast<int*>(malloc(16));
  *own = data[threadIdx.x] + 40;
  printf("thread %d has %d\n", threadIdx.x, *own);
  data[threadIdx.x] = *own;  // @talked
  free(own);
}

__global__ void __cluster_dims__(2) swap(int* data) {
  __shared__ int own;
  const auto cluster = cooperative_groups::this_cluster();
  own = 100 + blockIdx.x;  // @own
  cluster.sync();
  data[blockIdx.x] = *cluster.map_shared_rank(&own, cluster.block_rank() ^ 1);  // @swap
  cluster.sync();
}

__global__ void twice(int* data) {
  data[threadIdx.x] *= 2;  // @twice
}

int main(int count, char** arguments) {
  int values[2 * kThreads], *data, *counter, *managed;
  for (int i = 0; i < 2 * kThreads; ++i) values[i] = i;
  cudaMalloc(&data, sizeof values);
  cudaMalloc(&counter, sizeof(int));
  cudaMemcpy(data, values, sizeof values, cudaMemcpyDefault);  // @host
  cudaMemset(counter, 0, sizeof(int));
  const std::string name = arguments[1];
  if (name == "busy") busy<<<2, kThreads>>>(data, counter, count > 2 ? std::stoi(arguments[2]) : 3);
  if (name == "stray") stray<<<1, 32>>>(data, 1 << 28);
  if (name == "doubt") doubt<<<1, 32>>>(data);
  if (name == "hold") hold<<<1, 32>>>(data);
  if (name == "race") race<<<1, 64>>>(data);
  if (name == "forever") forever<<<1, 1>>>(data);
  if (name == "stuck") stuck<<<1, 64>>>(data);
  if (name == "talk") talk<<<1, 2>>>(data);
  if (name == "swap") swap<<<4, 1>>>(data);
  if (name == "fresh" || name == "managed") {
    name == "fresh" ? cudaMalloc(&managed, 128) : cudaMallocManaged(&managed, 128);
    twice<<<1, 32>>>(managed);
    cudaDeviceSynchronize();
    if (name == "managed") managed[3] = 21;
    twice<<<1, 32>>>(managed);
  }
  const cudaError_t status = cudaMemcpy(values, data, sizeof values, cudaMemcpyDefault);
  unsigned sum = 0;
  for (const int value : values) sum = sum * 31 + value;
  printf("%s %u\n", cudaGetErrorName(status), sum);
  cudaFree(data);
  cudaFree(counter);
}
