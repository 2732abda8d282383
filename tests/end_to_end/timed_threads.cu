// Launches whose SMs share nothing but L2, and are long enough for a replay on several threads.
#include "case.h"

// Neighbouring warps and blocks read the same lines, and stores to one line follow each other.
__global__ void blur(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i] = in[i];
  out[i] += in[i + 1] + in[i + 300];
}

__global__ void scatter(const float* in, float* out, unsigned mask) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i * 40503 & mask] = in[i * 2654435761u >> 9 & mask];
}

__global__ void tiles(const float* in, float* out) {
  __shared__ float tile[256];
  float sum = 0;
  for (int round = 0; round < 4 + blockIdx.x % 5; ++round) {
    tile[threadIdx.x] = in[round * 256 + threadIdx.x];
    __syncthreads();
    sum += __expf(tile[threadIdx.x * 2 % 256]);
    __syncthreads();
  }
  out[blockIdx.x * blockDim.x + threadIdx.x] = sum;
}

// The last blocks bring an atomic, and from then on the SMs take turns.
__global__ void count_late(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  out[i + 1] = in[i];
  if (blockIdx.x > gridDim.x * 3 / 4) atomicAdd(out, 1);
}

int main() {
  constexpr int kCount = 1 << 17, kBlocks = kCount / 256;
  Buffer<float> in(std::vector<float>(kCount + 300)), out(std::vector<float>(kCount + 1));
  blur<<<kBlocks, 256>>>(in, out);
  scatter<<<kBlocks, 256>>>(in, out, kCount - 1);
  tiles<<<kBlocks / 4, 256>>>(in, out);
  count_late<<<kBlocks, 256>>>(in, out);
  CHECK(cudaDeviceSynchronize());
}
