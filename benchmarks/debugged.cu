// Work for benchmarks/debugger.py. The argument names a kind, and each ends with a launch of `last`.
#include <string>

constexpr int kSide = 1024, kTile = 16;

__global__ void multiply(const float* a, const float* b, float* c) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int row = blockIdx.y * kTile + threadIdx.y, column = blockIdx.x * kTile + threadIdx.x;
  float sum = 0;
  for (int start = 0; start < kSide; start += kTile) {
    left[threadIdx.y][threadIdx.x] = a[row * kSide + start + threadIdx.x];
    right[threadIdx.y][threadIdx.x] = b[(start + threadIdx.y) * kSide + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[threadIdx.y][k] * right[k][threadIdx.x];
    __syncthreads();
  }
  c[row * kSide + column] = sum;  // @product
}

// One block does it all, so each of its turns is as long as a turn can be.
__global__ void sweep(const float* x, float* y, int rounds) {
  float sum = 0;
  for (int round = 0; round < rounds; ++round) {
    for (int i = threadIdx.x; i < kSide * kSide; i += blockDim.x) sum += x[i] * round;
  }
  y[threadIdx.x] = sum;  // @sweep
}

__global__ void saxpy(const float* x, float* y) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  y[i] += 2 * x[i];
}

__global__ void last(float* y) { y[threadIdx.x] = 1; }

int main(int /*count*/, char** arguments) {
  constexpr size_t kBytes = kSide * kSide * sizeof(float);
  float *x, *y;
  cudaMalloc(&x, kBytes);
  cudaMalloc(&y, kBytes);
  cudaMemset(x, 0x3c, kBytes);
  cudaMemset(y, 0, kBytes);
  const std::string kind = arguments[1];
  if (kind == "product") multiply<<<dim3(kSide / kTile, kSide / kTile), dim3(kTile, kTile)>>>(x, x, y);
  if (kind == "sweep") sweep<<<1, 1024>>>(x, y, 600);
  for (int i = 0; kind == "streaming" && i < 500; ++i) saxpy<<<kSide * kSide / 256, 256>>>(x, y);
  for (int i = 0; kind == "tiny" && i < 20000; ++i) saxpy<<<1, 128>>>(x, y);
  last<<<1, 32>>>(y);
  return cudaDeviceSynchronize();
}
