// thread: blockIdx.x == 0 && threadIdx.x == 11
__device__ __forceinline__ float squared(float value) {
  float result = value * value;
  return result;  // 2: value; result; up; first; second
}

__device__ float distance(float first, float second) {
  float sum = squared(first);  // 1: first; second; up; i; shift
  sum += second * second;
  return sqrtf(sum);  // 3: sum
}

__device__ int fibonacci(int n, int* count) {
  ++*count;
  if (n < 2) {
    return n;  // 4: n; *count; up; n; up; n; up; n
  }
  int one = fibonacci(n - 1, count);
  int two = fibonacci(n - 2, count);
  return one + two;  // 5 if n == 4: n; one; two; *count; up; n
}

__device__ double halve(double value) {
  return value / 2;  // 6: value; up; pass; total; up; length
}
__device__ double negate(double value) {
  return -value;  // 7: value; up; pass; total
}

__device__ double apply(double start, int which) {
  double (*functions[2])(double) = {halve, negate};
  double total = start;
  for (int pass = 0; pass < 3; ++pass) {
    total += functions[(pass + which) % 2](total + pass);
  }
  return total;  // 8: total; start; which
}

__device__ long long many(int a, long long b, char c, float d, double e, short f, int g, long long h, int j, int k,
                          int l) {
  long long sum = a + b + c + f + g + h + j + k + l;
  return sum + (long long)(d * e);  // 9: a; b; c; d; e; f; g; h; j; k; l; sum; up; number; calls
}

__global__ void nest(double* out, float shift) {
  int i = threadIdx.x;
  float length = distance(i + shift, 2.f);
  int calls = 0;
  int number = fibonacci(3 + i % 4, &calls);
  double applied = apply(length, (i + 1) % 2);
  long long sum = many(i, 1LL << 40, 'x', length, applied, -3, number, -calls, 1, 2, 3);
  out[i] = sum + applied + number + calls + length;  // 10: length; number; calls; applied; sum
}

int main() {
  double* out;
  cudaMalloc(&out, 32 * sizeof(double));
  nest<<<1, 32>>>(out, 0.75f);
  return cudaDeviceSynchronize();
}
