// A program whose time is all in `busy`, for `profile --kernel brief`.
#include <cstdio>

__global__ void busy(float* data) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  float value = data[at];
  for (int step = 0; step < 2000; ++step) value = value * 0.999F + 1;
  data[at] = value;
}

__global__ void brief(float* data) { data[threadIdx.x] += 1; }

int main() {
  constexpr int kCount = 1 << 20;
  float* data = nullptr;
  cudaMalloc(&data, kCount * sizeof(float));
  cudaMemset(data, 0, kCount * sizeof(float));
  for (int round = 0; round < 10; ++round) {
    busy<<<kCount / 256, 256>>>(data);
    brief<<<1, 256>>>(data);
  }
  return cudaDeviceSynchronize();
}
