// Line tables for the unit tests: several kernels, calls that are inlined at several depths, and one that is not.
#include <cuda_fp16.h>

__device__ __forceinline__ float halve(float value) {
  return __half2float(__hmul(__float2half(value), __float2half(0.5F)));
}

__device__ __forceinline__ float gather(float value) {
  for (int step = 1; step < 32; step *= 2) value += halve(__shfl_xor_sync(~0U, value, step));
  return value;
}

__device__ __noinline__ float apart(float value) { return gather(value) / value; }

template <int kSteps>
__global__ void sum(float* data) {
  float value = data[threadIdx.x];
  for (int step = 0; step < kSteps; ++step) value = gather(value);
  atomicAdd(data, apart(value));
}

template __global__ void sum<1>(float*);
template __global__ void sum<3>(float*);
