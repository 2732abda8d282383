// Linked into a program with --wrap=__cudaLaunchKernel, this makes each launch twice, and prints what a pair of
// events reads round each.
#include <cuda_runtime.h>

#include <cstdio>

extern "C" cudaError_t __real___cudaLaunchKernel(cudaKernel_t, dim3, dim3, void**, size_t, cudaStream_t);

extern "C" cudaError_t __wrap___cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void** arguments,
                                                 size_t shared_bytes, cudaStream_t stream) {
  cudaEvent_t start = nullptr, end = nullptr;
  cudaEventCreate(&start);
  cudaEventCreate(&end);
  for (int repeat = 0; repeat < 2; ++repeat) {
    cudaEventRecord(start, stream);
    const cudaError_t status = __real___cudaLaunchKernel(kernel, grid, block, arguments, shared_bytes, stream);
    if (status != cudaSuccess) return status;
    cudaEventRecord(end, stream);
    cudaEventSynchronize(end);
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, end);
    std::printf("events read %g\n", milliseconds);
  }
  return cudaSuccess;
}
