// The cross product of a vector with itself is zero, unless the compiler fuses one of its two products.
#include "example.h"

constexpr int kCount = 1024;

__global__ void cross(const float2* a, const float2* b, float* area) {
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  area[at] = a[at].x * b[at].y - a[at].y * b[at].x;
}

int main() {
  float2* vectors = nullptr;
  float* area = nullptr;
  check(cudaMallocManaged(&vectors, kCount * sizeof(float2)));
  check(cudaMallocManaged(&area, kCount * sizeof(float)));
  for (int i = 0; i < kCount; ++i) vectors[i] = {0.1F * i, 0.7F};
  cross<<<kCount / 256, 256>>>(vectors, vectors, area);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int zeros = 0;
  for (int i = 0; i < kCount; ++i) zeros += area[i] == 0;
  std::printf("%d of %d areas are zero\n", zeros, kCount);
  check(cudaFree(vectors));
  check(cudaFree(area));
}
