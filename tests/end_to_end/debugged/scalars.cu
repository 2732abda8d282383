// thread: blockIdx.x == 1 && threadIdx.x == 37
__global__ void mix(const float* x, double* y, int n, float scale, unsigned long long seed) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;  // 1: i; n; scale; seed; threadIdx; blockIdx; blockDim; gridDim
  float v = x[i] * scale;
  double wide = v / 3.0;  // 2: v; x[i]; x[i - 1]@3
  char letter = 'a' + i % 26;
  short small = -i * 7;
  unsigned char byte = i * 5;
  bool is_odd = i % 2 == 1;
  unsigned long long hash = seed * 6364136223846793005ULL + i;  // 3: wide; letter; small; byte; is_odd
  long long negative = -(long long)(hash >> 20);                // 4: hash; hash >> 60; (int)hash
  float sum = 0;
  for (int k = 0; k < 6; ++k) {
    float term = x[(i + 11 * k) % n] / (k + 1);
    sum += term;  // 5 if k == 4: k; term; sum; negative; sum + term; k * 2.5
  }
  unsigned steps = 0;
  int walk = i;
  while (walk > 1) {
    if (walk % 2 == 0) {
      walk /= 2;  // 6 if steps == 3: walk; steps; sum
    } else {
      walk = 3 * walk + 1;  // 7 if steps > 5: walk; steps; walk % 7 == 3 || is_odd
    }
    ++steps;
  }
  float root = sqrtf(sum), tiny = 1e-41f, huge = expf(v);
  float other = __shfl_xor_sync(~0U, root, 1);                                   // 8: steps; root; tiny; huge
  double all = wide + letter + small + byte + is_odd + negative + steps + tiny;  // 9: other; -other; other > root
  y[i] = all + other + (huge > 1);                                               // 10: all; y[i]; (float)all
}

int main() {
  constexpr int kCount = 128;
  float *x, values[kCount];
  double* y;
  for (int i = 0; i < kCount; ++i) values[i] = 0.37f * i + 1;
  cudaMalloc(&x, sizeof values);
  cudaMalloc(&y, kCount * sizeof(double));
  cudaMemcpy(x, values, sizeof values, cudaMemcpyDefault);
  cudaMemset(y, 0, kCount * sizeof(double));
  mix<<<2, 64>>>(x, y, kCount, 2.5f, 0x123456789abcdefULL);
  return cudaDeviceSynchronize();
}
