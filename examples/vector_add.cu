// Copies two vectors to the GPU, adds them there, and checks the sum.
#include <vector>

#include "example.h"

__global__ void vector_add(const float* a, const float* b, float* sum, int count) {
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  if (at < count) sum[at] = a[at] + b[at];
}

int main() {
  constexpr int kCount = 1 << 20;
  constexpr size_t kBytes = kCount * sizeof(float);
  std::vector<float> a(kCount), b(kCount), sum(kCount);
  for (int i = 0; i < kCount; ++i) a[i] = 0.1F * i, b[i] = 1.0F / (i + 1);

  float* device = nullptr;
  check(cudaMalloc(&device, 3 * kBytes));
  check(cudaMemcpy(device, a.data(), kBytes, cudaMemcpyHostToDevice));
  check(cudaMemcpy(device + kCount, b.data(), kBytes, cudaMemcpyHostToDevice));
  vector_add<<<kCount / 256, 256>>>(device, device + kCount, device + 2 * kCount, kCount);
  check(cudaGetLastError());
  check(cudaMemcpy(sum.data(), device + 2 * kCount, kBytes, cudaMemcpyDeviceToHost));
  check(cudaFree(device));

  int right = 0;
  for (int i = 0; i < kCount; ++i) right += sum[i] == a[i] + b[i];
  std::printf("%d of %d sums are right\n", right, kCount);
  return right == kCount ? 0 : 1;
}
