// Optimised programs with one wrong line each, for `why` to find. The first argument names one.
#include <cuda_fp16.h>
#include <mma.h>

#include <cstdio>
#include <string>

constexpr int kCount = 256, kTile = 16;

__device__ float warp_sum(float value) {
  for (int distance = 8; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0U, value, distance);  // planted: shuffles
  }
  return value;
}

__global__ void reduce(const float* x, float* total) {
  __shared__ float partial[kCount / 32];
  float own = x[threadIdx.x] * x[threadIdx.x];
  float sum = warp_sum(own);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x != 0) return;
  float all = 0;
  for (int warp = 0; warp < blockDim.x / 32; ++warp) all += partial[warp];
  *total = all;
}

__global__ void transpose(const float* x, float* y, int side) {
  __shared__ float tile[kTile][kTile + 1];
  int row = threadIdx.y, column = threadIdx.x;
  int source = row * (side - 1) + column;  // planted: index
  tile[row][column] = x[source];
  __syncthreads();
  y[row * side + column] = tile[column][row];
}

__global__ void centre(const float* x, float* centred, float mean) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  centred[i] = x[i] + mean;  // planted: launches
}

__global__ void smooth(const float* centred, float* y, int count) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  float left = i > 0 ? centred[i - 1] : 0;
  y[i] = 0.5f * (left + centred[i]);
}

__global__ void product(const float* x, float* y) {
  using namespace nvcuda::wmma;
  __shared__ half a[kTile * kTile], b[kTile * kTile];
  for (int i = threadIdx.x; i < kTile * kTile; i += 32) {
    a[i] = __float2half(x[i] / 64);
    b[i] = __float2half(i % kTile == 3 ? 300 * x[i] + 70000 : 1);  // planted: tensor_cores
  }
  __syncthreads();
  fragment<matrix_a, kTile, kTile, kTile, half, row_major> left;
  fragment<matrix_b, kTile, kTile, kTile, half, row_major> right;
  fragment<accumulator, kTile, kTile, kTile, float> sum;
  fill_fragment(sum, 0);
  load_matrix_sync(left, a, kTile);
  load_matrix_sync(right, b, kTile);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(y, sum, kTile, mem_row_major);
}

__global__ void accumulate(const float* x, double* total, int count) {
  double sum = 0;
  for (int i = threadIdx.x; i < count; i += blockDim.x) {
    sum += (double)x[i] / (count - 1);  // planted: atomics
  }
  atomicAdd(total, sum);
}

int main(int /*count*/, char** arguments) {
  float values[kCount], *x, *y, *z;
  for (int i = 0; i < kCount; ++i) values[i] = i + 1;
  cudaMalloc(&x, sizeof values);
  cudaMalloc(&y, sizeof values);
  cudaMalloc(&z, sizeof values);
  cudaMemcpy(x, values, sizeof values, cudaMemcpyDefault);  // the input
  cudaMemset(y, 0, sizeof values);
  const std::string name = arguments[1];
  if (name == "shuffles") reduce<<<1, kCount>>>(x, y);
  if (name == "index") transpose<<<1, dim3(kTile, kTile)>>>(x, y, kTile);
  if (name == "launches") {
    centre<<<4, kCount / 4>>>(x, y, 128.5f);
    cudaMemcpy(z, y, sizeof values, cudaMemcpyDefault);
    cudaMemset(y, 0, sizeof values);
    smooth<<<2, kCount / 2>>>(z, y, kCount);
  }
  if (name == "tensor_cores") product<<<1, 32>>>(x, y);
  if (name == "atomics") accumulate<<<1, 64>>>(x, reinterpret_cast<double*>(y), kCount);
  return cudaDeviceSynchronize();
}
