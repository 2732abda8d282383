// Copies overlap with kernels only when they are on different streams and the host's memory is pinned.
#include <vector>

#include "example.h"

constexpr size_t kChunks = 8, kChunk = 1 << 19, kChunkBytes = kChunk * sizeof(float);

__global__ void smooth(float* values) {
  float& value = values[blockDim.x * blockIdx.x + threadIdx.x];
  for (int i = 0; i < 64; ++i) value = 0.5F * value + 1.0F;
}

float pipeline(float* host, float* device, size_t stream_count) {
  std::vector<cudaStream_t> streams(stream_count);
  for (cudaStream_t& stream : streams) check(cudaStreamCreate(&stream));
  const float elapsed = milliseconds([&] {
    for (size_t at = 0; at < kChunks * kChunk; at += kChunk) {
      cudaStream_t stream = streams[at / kChunk % stream_count];
      check(cudaMemcpyAsync(device + at, host + at, kChunkBytes, cudaMemcpyHostToDevice, stream));
      smooth<<<kChunk / 256, 256, 0, stream>>>(device + at);
      check(cudaMemcpyAsync(host + at, device + at, kChunkBytes, cudaMemcpyDeviceToHost, stream));
    }
  });
  for (cudaStream_t stream : streams) check(cudaStreamDestroy(stream));
  return elapsed;
}

int main() {
  std::vector<float> pageable(kChunks * kChunk);
  float *pinned = nullptr, *device = nullptr;
  check(cudaMallocHost(&pinned, kChunks * kChunkBytes));
  check(cudaMalloc(&device, kChunks * kChunkBytes));
  pipeline(pinned, device, 1);  // Loads the kernel.
  std::printf("pinned, 1 stream:    %.3f ms\n", pipeline(pinned, device, 1));
  std::printf("pinned, 4 streams:   %.3f ms\n", pipeline(pinned, device, 4));
  std::printf("pageable, 4 streams: %.3f ms\n", pipeline(pageable.data(), device, 4));
  check(cudaFree(device));
  check(cudaFreeHost(pinned));
}
