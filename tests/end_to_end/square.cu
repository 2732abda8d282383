// The least that launches a kernel. It is built as a program and as a library.
#include <cstdio>

__global__ void square_in_place(int* value) { *value *= *value; }

extern "C" int square(int value) {
  int* cell = nullptr;
  cudaMalloc(&cell, sizeof value);
  cudaMemcpy(cell, &value, sizeof value, cudaMemcpyHostToDevice);
  square_in_place<<<1, 1>>>(cell);
  cudaMemcpy(&value, cell, sizeof value, cudaMemcpyDeviceToHost);
  cudaFree(cell);
  return value;
}

int main() {
  const int result = square(7);
  cudaDeviceProp gpu{};
  const cudaError_t status = cudaGetLastError();
  cudaGetDeviceProperties(&gpu, 0);
  std::printf("%s %d sm_%d%d\n", cudaGetErrorName(status), result, gpu.major, gpu.minor);
}
