// y = a x + y in managed memory. The GPU fuses the multiply and the add, so it rounds once where a CPU may round twice.
#include <cmath>

#include "example.h"

__global__ void saxpy(float a, const float* x, float* y, int count) {
  for (int at = blockDim.x * blockIdx.x + threadIdx.x; at < count; at += blockDim.x * gridDim.x) y[at] += a * x[at];
}

int main() {
  constexpr int kCount = 1 << 20;
  float *x = nullptr, *y = nullptr;
  check(cudaMallocManaged(&x, kCount * sizeof(float)));
  check(cudaMallocManaged(&y, kCount * sizeof(float)));
  for (int i = 0; i < kCount; ++i) x[i] = 0.001F * i, y[i] = 0.3F;
  saxpy<<<512, 256>>>(1.7F, x, y, kCount);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());

  int fused = 0, unfused = 0;
  for (int i = 0; i < kCount; ++i) {
    const volatile float product = 1.7F * x[i];
    fused += y[i] == std::fma(1.7F, x[i], 0.3F);
    unfused += y[i] == product + 0.3F;
  }
  std::printf("of %d results, %d match one rounding and %d match two\n", kCount, fused, unfused);
  check(cudaFree(x));
  check(cudaFree(y));
  return fused == kCount ? 0 : 1;
}
