// With SALT, a module. Without, a program: first_run ENDING CUBIN... launches the kernel of each.
#ifdef SALT

__device__ __noinline__ int salted(int value) { return value + SALT; }

extern "C" __global__ void add_salt(int* sum, int rounds) {
  for (int round = 0; round < rounds; ++round) *sum = salted(*sum);
}

#else

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

int main(int count, char** arguments) {
  const std::string ending = arguments[1];
  std::vector<cudaKernel_t> kernels(count - 2);
  for (size_t i = 0; i < kernels.size(); ++i) {
    cudaLibrary_t library;
    cudaLibraryLoadFromFile(&library, arguments[i + 2], nullptr, nullptr, 0, nullptr, nullptr, 0);
    cudaLibraryGetKernel(&kernels[i], library, "add_salt");
  }
  volatile int* sum;
  cudaMallocHost(&sum, sizeof(int));
  *sum = 0;
  int rounds = 3;
  void* parameters[] = {&sum, &rounds};
  const auto launch_all = [&] {
    for (const cudaKernel_t kernel : kernels) cudaLaunchKernel(kernel, 1, 1, parameters);
  };

  launch_all();
  if (ending == "spin") {
    while (*sum == 0) continue;
  } else if (ending == "poll") {
    while (cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;
  } else if (ending == "repeat") {
    const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(4);
    while (std::chrono::steady_clock::now() < end && cudaDeviceSynchronize() == cudaSuccess) launch_all();
  } else if (ending != "wait") {
    fclose(fopen(ending.c_str(), "w"));
  }
  const cudaError_t status = cudaDeviceSynchronize();
  printf("%s %d\n", cudaGetErrorName(status), *sum);
}

#endif
