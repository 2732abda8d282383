// D2Q9 lattice Boltzmann flow past a cylinder.
#include "case.h"

constexpr int kWidth = 64, kHeight = 32, kCells = kWidth * kHeight;
__constant__ int dx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, dy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
__constant__ int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
__constant__ float weight[9] = {4.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 9, 1.f / 36, 1.f / 36, 1.f / 36, 1.f / 36};

__device__ float equilibrium(int q, float density, float u, float v) {
  const float along = 3 * (dx[q] * u + dy[q] * v);
  return weight[q] * density * (1 + along + 0.5f * along * along - 1.5f * (u * u + v * v));
}

__global__ void initialise(float* f, bool* solid) {
  const int x = threadIdx.x, y = blockIdx.x, cell = y * kWidth + x;
  solid[cell] = y == 0 || y == kHeight - 1 || hypotf(x - 16, y - 15.3f) < 5;
  for (int q = 0; q < 9; ++q) f[q * kCells + cell] = equilibrium(q, 1, 0.08f, 0.01f * sinf(x * 0.3f));
}

__global__ void stream_and_collide(const float* __restrict__ from, float* __restrict__ to, const bool* solid,
                                   float omega, float2* velocity) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y, cell = y * kWidth + x;
  if (solid[cell]) return;
  float f[9], density = 0, u = 0, v = 0;
  for (int q = 0; q < 9; ++q) {
    const int source = (y - dy[q]) * kWidth + (x - dx[q] + kWidth) % kWidth;
    f[q] = solid[source] ? from[opposite[q] * kCells + cell] : from[q * kCells + source];
    density += f[q];
    u += f[q] * dx[q];
    v += f[q] * dy[q];
  }
  u = u / density + 1e-4f;
  v /= density;
  for (int q = 0; q < 9; ++q) to[q * kCells + cell] = f[q] + omega * (equilibrium(q, density, u, v) - f[q]);
  velocity[cell] = make_float2(u, v);
}

int main() {
  Buffer<float> current(9 * kCells), next(9 * kCells);
  Buffer<bool> solid(kCells);
  Buffer<float2> velocity(kCells);
  initialise<<<kHeight, kWidth>>>(current, solid);
  for (int step = 0; step < 24; ++step) {
    stream_and_collide<<<dim3(kWidth / 16, kHeight / 8), dim3(16, 8)>>>(current, next, solid, 1.7f, velocity);
    std::swap(current.ptr, next.ptr);
  }
  digest("populations", current);
  digest("velocity", velocity);
}
