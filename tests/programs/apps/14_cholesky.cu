// Batched Cholesky factorisation, triangular solves and log-determinants in double.
#include "case.h"

constexpr int kN = 32, kBatch = 6;

__global__ void covariance(const double* points, double* matrices) {
  const double distance = points[blockIdx.x * kN + threadIdx.x] - points[blockIdx.x * kN + threadIdx.y];
  matrices[(blockIdx.x * kN + threadIdx.y) * kN + threadIdx.x] =
      exp(-distance * distance) + (threadIdx.x == threadIdx.y ? 0.05 : 0);
}

__global__ void factor(double* matrices) {
  __shared__ double a[kN][kN + 1];
  double* matrix = matrices + blockIdx.x * kN * kN;
  const int column = threadIdx.x;
  for (int row = threadIdx.y; row < kN; row += blockDim.y) a[row][column] = matrix[row * kN + column];
  for (int k = 0; k < kN; ++k) {
    __syncthreads();
    const double pivot = sqrt(a[k][k]);
    __syncthreads();
    if (threadIdx.y == 0 && column >= k) a[column][k] /= pivot;
    __syncthreads();
    for (int row = k + 1 + threadIdx.y; row < kN; row += blockDim.y)
      if (column > k && column <= row) a[row][column] -= a[row][k] * a[column][k];
  }
  __syncthreads();
  for (int row = threadIdx.y; row < kN; row += blockDim.y)
    matrix[row * kN + column] = column <= row ? a[row][column] : 0;
}

__global__ void solve(const double* factors, double* vectors, double* log_determinants) {
  const double* l = factors + blockIdx.x * kN * kN;
  const int i = threadIdx.x;
  double x = vectors[blockIdx.x * kN + i];
  for (int k = 0; k < kN; ++k) {
    const double known = __shfl_sync(~0u, x, k) / l[k * kN + k];
    if (i >= k) x = i == k ? known : x - l[i * kN + k] * known;
  }
  for (int k = kN - 1; k >= 0; --k) {
    const double known = __shfl_sync(~0u, x, k) / l[k * kN + k];
    if (i <= k) x = i == k ? known : x - l[k * kN + i] * known;
  }
  vectors[blockIdx.x * kN + i] = x;
  double sum = 2 * log(l[i * kN + i]);
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (i == 0) log_determinants[blockIdx.x] = sum;
}

int main() {
  Rng rng(14);
  const auto random = [&](size_t) { return rng.f64(-4, 4); };
  Buffer<double> points(generate<double>(kBatch * kN, random)), vectors(generate<double>(kBatch * kN, random));
  Buffer<double> matrices(kBatch * kN * kN), log_determinants(kBatch);
  covariance<<<kBatch, dim3(kN, kN)>>>(points, matrices);
  factor<<<kBatch, dim3(kN, 4)>>>(matrices);
  solve<<<kBatch, kN>>>(matrices, vectors, log_determinants);
  digest("factors", matrices);
  digest("solutions", vectors);
  digest("log_determinants", log_determinants);
}
