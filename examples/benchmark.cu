// A timing loop, which launches one kernel a hundred times. Compare how long these two take:
//   warpglass run benchmark.cu
//   warpglass run --skip-repeats benchmark.cu
#include "example.h"

constexpr int kSize = 128, kRepeats = 100;

__global__ void multiply(const float* a, const float* b, float* product) {
  const int row = blockIdx.x, column = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < kSize; ++k) sum += a[row * kSize + k] * b[k * kSize + column];
  product[row * kSize + column] = sum;
}

int main() {
  constexpr int kCount = kSize * kSize;
  float* matrices = nullptr;
  check(cudaMalloc(&matrices, 3 * kCount * sizeof(float)));
  check(cudaMemset(matrices, 0, 2 * kCount * sizeof(float)));
  const auto launch = [&] { multiply<<<kSize, kSize>>>(matrices, matrices + kCount, matrices + 2 * kCount); };
  launch();  // Loads the kernel.
  const float total = milliseconds([&] {
    for (int i = 0; i < kRepeats; ++i) launch();
  });
  std::printf("%.2f us for each launch\n", 1000 * total / kRepeats);
  check(cudaFree(matrices));
}
