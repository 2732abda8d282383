// No value is an outlier, and one kernel is never launched. `warpglass coverage histogram.cu` shows both.
#include "example.h"

constexpr int kBins = 16, kCount = 1000;

__global__ void count(const int* values, int* bins, int* outliers) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= kCount) return;
  if (values[at] < kBins) {
    atomicAdd(&bins[values[at]], 1);
  } else {
    atomicMax(outliers, values[at]);
  }
}

__global__ void reset(int* bins) { bins[threadIdx.x] = 0; }

int main() {
  int* memory = nullptr;
  check(cudaMallocManaged(&memory, (kCount + kBins + 1) * sizeof(int)));
  for (int i = 0; i < kCount + kBins + 1; ++i) memory[i] = i < kCount ? i % kBins : 0;
  count<<<4, 256>>>(memory, memory + kCount, memory + kCount + kBins);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  std::printf("the first bin has %d\n", memory[kCount]);
  check(cudaFree(memory));
}
