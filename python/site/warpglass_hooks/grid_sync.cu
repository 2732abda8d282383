// The two functions of the device runtime that Numba's this_grid() calls.
#include <cooperative_groups.h>

extern "C" __device__ unsigned long long cudaCGGetIntrinsicHandle(cudaCGScope scope) { return scope; }

extern "C" __device__ cudaError_t cudaCGSynchronize(unsigned long long, unsigned) {
  cooperative_groups::this_grid().sync();
  return cudaSuccess;
}
