// Two kernels copy one matrix. They differ only in which thread takes which element.
#include "example.h"

constexpr int kSize = 1024;

__global__ void down_columns(const float* from, float* to) {
  const int thread = blockDim.x * blockIdx.x + threadIdx.x;
  const int row = thread % kSize, column = thread / kSize;
  to[row * kSize + column] = from[row * kSize + column];
}

__global__ void along_rows(const float* from, float* to) {
  const int thread = blockDim.x * blockIdx.x + threadIdx.x;
  const int row = thread / kSize, column = thread % kSize;
  to[row * kSize + column] = from[row * kSize + column];
}

int main() {
  constexpr size_t kBytes = kSize * kSize * sizeof(float);
  float *from = nullptr, *to = nullptr;
  check(cudaMalloc(&from, kBytes));
  check(cudaMalloc(&to, kBytes));
  check(cudaMemset(from, 0, kBytes));
  down_columns<<<kSize * kSize / 256, 256>>>(from, to);
  along_rows<<<kSize * kSize / 256, 256>>>(from, to);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  check(cudaFree(from));
  check(cudaFree(to));
}
