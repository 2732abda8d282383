// Application: 2-D heat diffusion with a shared halo, and a 3-D Jacobi sweep in double.
#include "case.h"

constexpr int kWidth = 83, kHeight = 61, kTile = 16, kSide = 21;

__global__ void diffuse(const float* from, float* to, float rate) {
  __shared__ float tile[kTile + 2][kTile + 2];
  const int left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  for (int i = threadIdx.y * kTile + threadIdx.x; i < (kTile + 2) * (kTile + 2); i += kTile * kTile) {
    const int row = i / (kTile + 2), column = i % (kTile + 2);
    tile[row][column] =
        from[min(max(top + row - 1, 0), kHeight - 1) * kWidth + min(max(left + column - 1, 0), kWidth - 1)];
  }
  __syncthreads();
  const int x = threadIdx.x + 1, y = threadIdx.y + 1;
  if (left + x > kWidth || top + y > kHeight) return;
  const float around = tile[y - 1][x] + tile[y + 1][x] + tile[y][x - 1] + tile[y][x + 1];
  to[(top + y - 1) * kWidth + left + x - 1] = tile[y][x] + rate * (around - 4 * tile[y][x]);
}

// Each thread marches up one column of a periodic cube, keeping three planes in registers.
__global__ void jacobi(const double* __restrict__ from, double* __restrict__ to) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= kSide || y >= kSide) return;
  const auto at = [&](int i, int j, int k) {
    return from[((k + kSide) % kSide * kSide + (j + kSide) % kSide) * kSide + (i + kSide) % kSide];
  };
  double below = at(x, y, -1), here = at(x, y, 0);
  for (int z = 0; z < kSide; ++z) {
    const double above = at(x, y, z + 1);
    const double sum = below + above + at(x - 1, y, z) + at(x + 1, y, z) + at(x, y - 1, z) + at(x, y + 1, z);
    to[(z * kSide + y) * kSide + x] = 0.2 * here + 0.8 * (sum / 6);
    below = here, here = above;
  }
}

void run_heat(const char* name, const std::vector<float>& initial) {
  Buffer<float> field(initial), other(initial.size());
  const dim3 grid((kWidth + kTile - 1) / kTile, (kHeight + kTile - 1) / kTile), block(kTile, kTile);
  for (int step = 0; step < 8; ++step) {
    diffuse<<<grid, block>>>(field, other, 0.21f);
    diffuse<<<grid, block>>>(other, field, 0.21f);
  }
  digest(name, field);
}

int main() {
  Rng rng(24);
  run_heat("heat", generate<float>(kWidth * kHeight, [&](size_t) { return rng.f32(0, 100); }));
  run_heat("heat_fading_to_denormals",
           generate<float>(kWidth * kHeight, [](size_t i) { return i % 701 ? 0 : 1e-34f; }));
  Buffer<double> cube(generate<double>(kSide * kSide * kSide, [&](size_t) { return rng.f64(-1, 1); })),
      other(cube.size);
  for (int step = 0; step < 3; ++step) {
    jacobi<<<dim3(3, 3), dim3(8, 8)>>>(cube, other);
    jacobi<<<dim3(3, 3), dim3(8, 8)>>>(other, cube);
  }
  digest("jacobi", cube);
}
