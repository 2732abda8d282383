// Application: SGEMM on odd sizes, naive and with shared-memory and register tiles.
#include "case.h"

constexpr int kM = 131, kN = 97, kK = 75, kTile = 64, kDepth = 8;

__global__ void naive(const float* a, const float* b, float* c, float alpha, float beta) {
  const int row = blockIdx.y * blockDim.y + threadIdx.y, column = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= kM || column >= kN) return;
  float sum = 0;
  for (int k = 0; k < kK; ++k) sum += a[row * kK + k] * b[k * kN + column];
  c[row * kN + column] = alpha * sum + beta * c[row * kN + column];
}

// Each of 256 threads owns a 4x4 patch of a 64x64 tile.
__global__ void __launch_bounds__(256)
    tiled(const float* __restrict__ a, const float* __restrict__ b, float* c, float alpha, float beta) {
  __shared__ alignas(16) float left[kDepth][kTile + 4];
  __shared__ alignas(16) float right[kDepth][kTile];
  const int top = blockIdx.y * kTile, side = blockIdx.x * kTile, y = threadIdx.x / 16 * 4, x = threadIdx.x % 16 * 4;
  float sums[4][4] = {};
  for (int base = 0; base < kK; base += kDepth) {
    for (int i = threadIdx.x; i < kTile * kDepth; i += 256) {
      const int row = top + i / kDepth, ka = base + i % kDepth, kb = base + i / kTile, column = side + i % kTile;
      left[i % kDepth][i / kDepth] = row < kM && ka < kK ? a[row * kK + ka] : 0;
      right[i / kTile][i % kTile] = kb < kK && column < kN ? b[kb * kN + column] : 0;
    }
    __syncthreads();
    for (int k = 0; k < kDepth; ++k)
      for (int i = 0; i < 4; ++i)
        for (int j = 0; j < 4; ++j) sums[i][j] += left[k][y + i] * right[k][x + j];
    __syncthreads();
  }
  for (int i = 0; i < 4; ++i)
    for (int j = 0; j < 4; ++j) {
      const int row = top + y + i, column = side + x + j;
      if (row < kM && column < kN) c[row * kN + column] = alpha * sums[i][j] + beta * c[row * kN + column];
    }
}

int main() {
  Rng rng(22);
  const auto random = [&](size_t) { return rng.f32(-1, 1); };
  Buffer<float> a(generate<float>(kM * kK, random)), b(generate<float>(kK * kN, random));
  const auto initial = generate<float>(kM * kN, random);
  Buffer<float> first(initial), second(initial);
  naive<<<dim3((kN + 15) / 16, (kM + 15) / 16), dim3(16, 16)>>>(a, b, first, 1.3f, -0.7f);
  digest("naive", first);
  const dim3 grid((kN + kTile - 1) / kTile, (kM + kTile - 1) / kTile);
  tiled<<<grid, 256>>>(a, b, second, 1.3f, -0.7f);
  digest("tiled", second);
  tiled<<<grid, 256>>>(a, b, second, 1e-39f, 0);
  digest("tiled_denormal", second);
}
