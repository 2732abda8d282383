// Conjugate gradients for a 2D Poisson problem in one cooperative kernel with grid-wide barriers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include "case.h"

namespace cg = cooperative_groups;
constexpr int kSide = 32, kUnknowns = kSide * kSide, kThreads = 128, kIterations = 20;

__device__ double partial_sums[kUnknowns / 32];

__device__ double grid_sum(const cg::grid_group& grid, double value) {
  const auto warp = cg::tiled_partition<32>(cg::this_thread_block());
  value = cg::reduce(warp, value, cg::plus<double>());
  if (warp.thread_rank() == 0) partial_sums[grid.thread_rank() / 32] = value;
  grid.sync();
  value = cg::reduce(warp, partial_sums[warp.thread_rank()], cg::plus<double>());
  grid.sync();
  return value;
}

__global__ void solve(const double* b, double* solution, double* direction, double* residuals) {
  const cg::grid_group grid = cg::this_grid();
  const int i = grid.thread_rank(), column = i % kSide, row = i / kSide;
  double x = 0, r = direction[i] = b[i];
  double norm = grid_sum(grid, r * r);
  for (int iteration = 0; iteration < kIterations; ++iteration) {
    const double p = direction[i];
    double product = 4 * p;
    if (column > 0) product -= direction[i - 1];
    if (column < kSide - 1) product -= direction[i + 1];
    if (row > 0) product -= direction[i - kSide];
    if (row < kSide - 1) product -= direction[i + kSide];
    const double alpha = norm / grid_sum(grid, p * product);
    x += alpha * p;
    r -= alpha * product;
    const double next_norm = grid_sum(grid, r * r);
    direction[i] = r + next_norm / norm * p;
    norm = next_norm;
    if (i == 0) residuals[iteration] = sqrt(norm);
    grid.sync();
  }
  solution[i] = x;
}

int main() {
  Rng rng(21);
  Buffer<double> b(generate<double>(kUnknowns, [&](size_t) { return rng.f64(-1, 1); }));
  Buffer<double> solution(kUnknowns), direction(kUnknowns), residuals(kIterations);
  void* arguments[] = {&b.ptr, &solution.ptr, &direction.ptr, &residuals.ptr};
  CHECK(cudaLaunchCooperativeKernel(reinterpret_cast<void*>(solve), kUnknowns / kThreads, kThreads, arguments));
  digest("solution", solution);
  digest("residuals", residuals);
}
