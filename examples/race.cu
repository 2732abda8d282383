// A block reverses an array through shared memory, and forgets the barrier. `warpglass check race.cu` finds that.
#include "example.h"

constexpr int kCount = 64;

__global__ void reverse(int* values) {
  __shared__ int staged[kCount];
  staged[threadIdx.x] = values[threadIdx.x];
  values[threadIdx.x] = staged[kCount - 1 - threadIdx.x];
}

int main() {
  int* values = nullptr;
  check(cudaMallocManaged(&values, kCount * sizeof(int)));
  for (int i = 0; i < kCount; ++i) values[i] = i;
  reverse<<<1, kCount>>>(values);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::printf("the first is now %d\n", values[0]);
  check(cudaFree(values));
}
