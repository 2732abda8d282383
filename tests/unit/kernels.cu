// Kernels for the unit tests.
extern "C" __global__ void vadd(const float* a, const float* b, float* sum, int count) {
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  if (at < count) sum[at] = a[at] + b[at];
}

// Lanes leave the loop at different times, and warps meet at a barrier.
extern "C" __global__ void collatz(const float* /*a*/, const float* /*b*/, int* steps, int count) {
  __shared__ int counted[256];
  const int at = blockDim.x * blockIdx.x + threadIdx.x;
  int taken = 0;
  for (unsigned value = at + 1; value != 1; ++taken) value = value % 2 == 0 ? value / 2 : 3 * value + 1;
  counted[threadIdx.x] = taken;
  __syncthreads();
  if (at < count) steps[at] = counted[threadIdx.x ^ 255];
}
