// thread: blockIdx.x == 1 && blockIdx.y == 1 && threadIdx.x == 3 && threadIdx.y == 6
constexpr int kTile = 8, kSide = 16;

__constant__ float weights[3] = {0.25f, 0.5f, 0.25f};
__constant__ int rounds;
__device__ int offsets[4] = {10, 20, 30, 40};
__device__ double bias = -0.125;

__global__ void multiply(const float* a, const float* b, float* c) {
  __shared__ float left[kTile][kTile], right[kTile][kTile + 1];
  __shared__ int marks[4];
  extern __shared__ float sums[];
  int x = threadIdx.x, y = threadIdx.y;
  int row = blockIdx.y * kTile + y, column = blockIdx.x * kTile + x;
  float sum = 0;  // 1: row; column; threadIdx; blockIdx; weights; rounds; offsets; bias
  for (int start = 0; start < kSide; start += kTile) {
    left[y][x] = a[row * kSide + start + x];
    right[y][x] = b[(start + y) * kSide + column];  // 2: start; left[y][x]; a[row * kSide]@4
    __syncthreads();
    for (int k = 0; k < kTile; ++k) {
      sum += left[y][k] * right[k][x];  // 3 if k == 5 && start == 0: k; sum; left[y]; right[k][x]; left
    }
    __syncthreads();  // 4 if start == 8: start; sum
  }
  int own = y * kTile + x;
  sums[own] = sum;
  if (own < 4) marks[own] = offsets[own] + rounds;
  __syncthreads();
  float near[3];
  for (int k = 0; k < 3; ++k) {
    near[k] = sums[(own + k + 63) % 64] * weights[k];  // 5: own; sums[own]; sums[0]@6; marks
  }
  float* mine = &sums[own];  // 6: near; near[1] / weights[1]
  int grid[2][3] = {{x, y, own}, {row, column, rounds}};
  float smooth = near[0] + near[1] + near[2];  // 7: *mine; mine[-1]; grid; grid[1]
  const int* mark = marks + x;
  int zeros[24] = {};                                                  // 8: smooth; *mark; mark[-2]
  zeros[own % 24] = grid[x % 2][y % 3];                                // 9: zeros
  c[row * kSide + column] = smooth + bias + *mine + *mark + zeros[3];  // 10: zeros; c[row * kSide + column]
}

int main() {
  float values[kSide * kSide], *a, *c;
  for (int i = 0; i < kSide * kSide; ++i) values[i] = (i * 37 % 101) / 16.f - 3;
  cudaMalloc(&a, sizeof values);
  cudaMalloc(&c, sizeof values);
  cudaMemcpy(a, values, sizeof values, cudaMemcpyDefault);
  cudaMemset(c, 0, sizeof values);
  const int count = 7;
  cudaMemcpyToSymbol(rounds, &count, sizeof count);
  multiply<<<dim3(2, 2), dim3(kTile, kTile), 64 * sizeof(float)>>>(a, a, c);
  return cudaDeviceSynchronize();
}
