// The first launch pays for loading its kernel, and for compiling it if the GPU has only PTX to go on. Compare:
//   warpglass run first_launch.cu
//   warpglass run --nvcc=-arch=sm_75 --gpu h100 first_launch.cu
#include "example.h"

__global__ void count(int* launches) { ++*launches; }

int main() {
  int* launches = nullptr;
  check(cudaMalloc(&launches, sizeof(int)));
  check(cudaMemset(launches, 0, sizeof(int)));
  for (int i = 1; i <= 3; ++i) std::printf("launch %d: %.3f ms\n", i, milliseconds([&] { count<<<1, 1>>>(launches); }));
  check(cudaFree(launches));
}
