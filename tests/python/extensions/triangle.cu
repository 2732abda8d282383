// A pybind11 module. Its Release build is stripped, and holds a static CUDA runtime.
#include <pybind11/pybind11.h>

__global__ void add_indices(unsigned* total) { atomicAdd(total, blockIdx.x); }

unsigned triangle(unsigned count) {
  unsigned *total = nullptr, result = 0;
  cudaMalloc(&total, sizeof result);
  cudaMemset(total, 0, sizeof result);
  add_indices<<<count + 1, 1>>>(total);
  cudaMemcpy(&result, total, sizeof result, cudaMemcpyDeviceToHost);
  cudaFree(total);
  return result;
}

PYBIND11_MODULE(triangle, module) { module.def("triangle", triangle); }
