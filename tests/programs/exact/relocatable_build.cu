// A -rdc=true build: linked calls with stack arguments, and variables and function addresses set by relocation.
// flags: -rdc=true
#include "case.h"

constexpr int kThreads = 96;

struct Matrix {
  double m[3][3];
};

__constant__ double bias[3] = {0.1, -0.2, 0.3};
__device__ unsigned calls = 5;

__device__ __noinline__ Matrix product(Matrix a, Matrix b) {
  Matrix c;
  for (int i = 0; i < 3; ++i)
    for (int j = 0; j < 3; ++j)
      c.m[i][j] = a.m[i][0] * b.m[0][j] + a.m[i][1] * b.m[1][j] + a.m[i][2] * b.m[2][j] + bias[j];
  atomicAdd(&calls, 1);
  return c;
}

__global__ void powers(const Matrix* in, Matrix* out) {
  Matrix result = in[threadIdx.x];
  for (int i = 0; i < threadIdx.x % 4; ++i) result = product(result, in[i]);
  out[threadIdx.x] = result;
}

// A function with its own shared memory and barriers.
__device__ __noinline__ float from_neighbour(float x, int distance) {
  __shared__ float exchange[kThreads];
  exchange[threadIdx.x] = x;
  __syncthreads();
  x = exchange[(threadIdx.x + distance) % kThreads];
  __syncthreads();
  return x;
}

__device__ float reciprocal(float x) { return 1 / x; }
__device__ float root(float x) { return sqrtf(fabsf(x)); }
__device__ float wave(float x) { return sinf(x * 1e6f); }
__device__ float (*functions[3])(float) = {reciprocal, root, wave};

__global__ void dispatch(float* out) {
  float x = threadIdx.x * 0.7f - 20;
  for (int i = 0; i < 4; ++i) x = from_neighbour(functions[(threadIdx.x + i) % 3](x), 13 + i);
  out[threadIdx.x] = x;
}

int main() {
  Rng rng(19);
  Buffer<Matrix> in(generate<Matrix>(kThreads, [&](size_t) {
    Matrix matrix;
    for (auto& row : matrix.m)
      for (double& x : row) x = rng.f64(-1, 1);
    return matrix;
  }));
  Buffer<Matrix> out(kThreads);
  powers<<<1, kThreads>>>(in, out);
  digest("struct_arguments", out);
  unsigned count;
  CHECK(cudaMemcpyFromSymbol(&count, calls, sizeof count));
  std::printf("calls %u\n", count);
  Buffer<float> values(kThreads);
  dispatch<<<1, kThreads>>>(values);
  digest("function_table", values);
}
