// A softmax over each row, by one warp. It gives NaN for a row whose scores are all very negative.
#include "example.h"

constexpr int kRows = 8, kColumns = 32;

__device__ float warp_max(float value) {
  for (int step = 16; step > 0; step /= 2) value = fmaxf(value, __shfl_xor_sync(~0U, value, step));
  return value;
}

__device__ float warp_sum(float value) {
  for (int step = 16; step > 0; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
}

__global__ void softmax(const float* scores, float* weights) {
  const int at = blockIdx.x * kColumns + threadIdx.x;
  const float score = scores[at];
  const float largest = fmaxf(0, warp_max(score));
  const float power = expf(score - largest);
  const float sum = warp_sum(power);
  weights[at] = power / sum;
}

int main() {
  float values[kRows * kColumns], *scores = nullptr, *weights = nullptr;
  for (int i = 0; i < kRows * kColumns; ++i) values[i] = i % 7 - (i / kColumns == 5 ? 200 : 0);
  check(cudaMalloc(&scores, sizeof values));
  check(cudaMalloc(&weights, sizeof values));
  check(cudaMemcpy(scores, values, sizeof values, cudaMemcpyDefault));
  softmax<<<kRows, kColumns>>>(scores, weights);
  check(cudaMemcpy(values, weights, sizeof values, cudaMemcpyDefault));
  std::printf("weights[0] = %g, weights[160] = %g\n", values[0], values[160]);
  check(cudaFree(scores));
  check(cudaFree(weights));
}
