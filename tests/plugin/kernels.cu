// Correct and faulty work for tests to call through ctypes. No function waits for its kernel.
#include <cstdio>

namespace {

int* cells(int count = 64) {
  int* at = nullptr;
  cudaMalloc(&at, count * sizeof(int));
  return at;
}

int* kept[64];  // So that `check` finds no leak.
int* keep(int* at) {
  static int next = 0;
  return kept[next++ % 64] = at;
}

// So that the work outlasts the test that starts it.
__device__ void linger() {
  for (volatile int turn = 0; turn < 200000; turn = turn + 1) {
  }
}

__global__ void say() { printf("from the kernel\n"); }
__global__ void fill(int* out) { out[threadIdx.x] = 1; }                       // out-of-bounds
__global__ void index_by(int* out, const int* index) { out[*index & 7] = 1; }  // uninitialized
__global__ void last_wins(int* out) { *out = blockIdx.x; }                     // global-race

__global__ void swap(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 1;
  out[threadIdx.x] = tile[63 - threadIdx.x];  // shared-race
}

__global__ void wild(int* out) {
  linger();
  *out = 1;
}

__global__ void stuck() {
  if (threadIdx.x == 0) linger();
  asm volatile("bar.sync %0, 64;" ::"r"(1 + threadIdx.x / 32));
}

}  // namespace

extern "C" {

int capability() {
  cudaDeviceProp device{};
  cudaGetDeviceProperties(&device, 0);
  return device.major * 10 + device.minor;
}

int device_count() {
  int count = 0;
  cudaGetDeviceCount(&count);
  return count;
}

int synchronize() { return cudaDeviceSynchronize(); }
void correct() { fill<<<1, 64>>>(keep(cells())); }
void print() { say<<<1, 1>>>(); }
void out_of_bounds() { fill<<<1, 64>>>(keep(cells(63))); }
void uninitialized() { index_by<<<1, 1>>>(keep(cells()), keep(cells())); }
void global_race() { last_wins<<<2, 1>>>(keep(cells())); }
void shared_race() { swap<<<1, 64>>>(keep(cells())); }
void fault() { wild<<<1, 1>>>(nullptr); }
void deadlock() { stuck<<<1, 64>>>(); }
void not_modelled() { cudaGraphicsUnregisterResource(nullptr); }
}
