// Names that mean different things in different places, for the debugger.
#include <cstdio>

namespace real {
typedef float Number;
struct Pair {
  float first;
  int second;
};
__device__ float table[2] = {1.5f, 2.5f};

__global__ void fill(Pair pair, float* out) {
  __shared__ Number tile[4];
  tile[threadIdx.x] = table[threadIdx.x % 2] + pair.first;
  __syncthreads();
  out[threadIdx.x] = tile[3 - threadIdx.x] + pair.second;  // @real
}
}  // namespace real

namespace whole {
using Number = int;
struct Pair {
  int first;
  float second;
};
__device__ int table[2] = {10, 20};

__global__ void fill(Pair pair, float* out) {
  __shared__ Number tile[4];
  tile[threadIdx.x] = table[threadIdx.x % 2] + pair.first;
  __syncthreads();
  out[threadIdx.x] = tile[3 - threadIdx.x] + pair.second;  // @whole
}
}  // namespace whole

static __device__ int rounds = 3;
#define DECLARE(type, name) __shared__ type name[4]

template <typename T, int kSide>
__global__ void __launch_bounds__(4) square(float* out) {
  __shared__ T tile[kSide][kSide];
  DECLARE(float, hidden);
  tile[threadIdx.x / kSide][threadIdx.x % kSide] = T(threadIdx.x) / 2;
  hidden[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = tile[1][threadIdx.x % kSide] + hidden[3 - threadIdx.x] + rounds++;  // @square
}

__global__ void count(float* out, int passes) {
#pragma unroll 1
  for (int pass = 0; pass < passes; ++pass) {
    out[blockIdx.x * 4 + threadIdx.x] = pass + 100;  // @pass
    __syncthreads();
  }
}

int main() {
  float* out = nullptr;
  cudaMalloc(&out, 12 * sizeof(float));
  cudaMemset(out, 0, 12 * sizeof(float));
  real::fill<<<1, 4>>>({0.25f, 7}, out);
  whole::fill<<<1, 4>>>({7, 0.25f}, out);
  square<double, 2><<<1, 4>>>(out);
  count<<<3, 4>>>(out, 4);
  return cudaDeviceSynchronize();
}
