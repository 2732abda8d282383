// A multi-channel 3x3 convolution that double-buffers its tiles with cp.async, then max-pools to fp8.
// needs: sm_80
#include <cuda_fp8.h>
#include <cuda_pipeline.h>

#include "case.h"

constexpr int kSide = 32, kChannels = 8, kFilters = 4, kTile = 16, kHalo = kTile + 2;

__device__ void prefetch(float (&tile)[kHalo][kHalo], const float* plane) {
  for (int i = threadIdx.y * kTile + threadIdx.x; i < kHalo * kHalo; i += kTile * kTile) {
    const int x = blockIdx.x * kTile + i % kHalo - 1, y = blockIdx.y * kTile + i / kHalo - 1;
    float* to = &tile[i / kHalo][i % kHalo];
    if (x >= 0 && x < kSide && y >= 0 && y < kSide)
      __pipeline_memcpy_async(to, plane + y * kSide + x, sizeof(float));
    else
      *to = 0;
  }
}

__global__ void convolve(const float* image, const float* __restrict__ filters, float* out) {
  __shared__ float tiles[2][kHalo][kHalo];
  float sum = 0;
  prefetch(tiles[0], image);
  __pipeline_commit();
  for (int c = 0; c < kChannels; ++c) {
    if (c + 1 < kChannels) prefetch(tiles[(c + 1) % 2], image + (c + 1) * kSide * kSide);
    __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    for (int tap = 0; tap < 9; ++tap)
      sum +=
          tiles[c % 2][threadIdx.y + tap / 3][threadIdx.x + tap % 3] * filters[(blockIdx.z * kChannels + c) * 9 + tap];
    __syncthreads();
  }
  out[(blockIdx.z * kSide + blockIdx.y * kTile + threadIdx.y) * kSide + blockIdx.x * kTile + threadIdx.x] =
      sum > 0 ? sum : expm1f(sum);
}

__global__ void pool(const float* in, __nv_fp8_e4m3* out) {
  const float* corner = in + (blockIdx.x * kSide + threadIdx.y * 2) * kSide + threadIdx.x * 2;
  out[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] =
      __nv_fp8_e4m3(fmaxf(fmaxf(corner[0], corner[1]), fmaxf(corner[kSide], corner[kSide + 1])));
}

int main() {
  Rng rng(29);
  const auto random = [&](size_t) { return rng.f32(-1, 1); };
  Buffer<float> image(generate<float>(kChannels * kSide * kSide, random)),
      filters(generate<float>(kFilters * kChannels * 9, random));
  Buffer<float> features(kFilters * kSide * kSide);
  Buffer<__nv_fp8_e4m3> pooled(features.size / 4);
  convolve<<<dim3(kSide / kTile, kSide / kTile, kFilters), dim3(kTile, kTile)>>>(image, filters, features);
  pool<<<kFilters, dim3(kSide / 2, kSide / 2)>>>(features, pooled);
  digest("features", features);
  digest("pooled", pooled);
}
