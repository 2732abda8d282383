// Kernels for `coverage`. A comment that starts with a colon names its line for the tests.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>

__device__ __forceinline__ void bump(int* at) {
  atomicAdd(at, 1);  // :inlined
}

__global__ void work(int* out, float* real, int count, int mode) {  // :work
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at < count) {          // :bound
    if (mode == 7) {         // :choice
      out[at + 512] = mode;  // :dead
    } else {
      bump(out + at);  // :first_call
    }
    if (at % 4 == 0) {       // :quarter
      bump(out + at + 256);  // :second_call
    }
    real[at] = sinf(real[at]) / real[at + 128];  // :library
  }
}

template <class Number>
__global__ void clear(Number* out) {
  out[threadIdx.x] = 0;  // :template
}

__global__ void never(int* out) {  // :never
  out[threadIdx.x] = 1;            // :never_body
}

// Each argument is a mode, and gets a process of its own, which leaves without running any handler.
int main(int count, char** arguments) {
  for (int i = 1; i < count; ++i) {
    if (fork() != 0) continue;
    int* out = nullptr;
    float* real = nullptr;
    cudaMalloc(&out, 4096);
    cudaMalloc(&real, 4096);
    clear<<<1, 1024>>>(out);
    clear<<<1, 1024>>>(real);
    work<<<4, 32>>>(out, real, 100, atoi(arguments[i]));
    _exit(cudaDeviceSynchronize());
  }
  int failures = 0;
  for (int status = 0; wait(&status) > 0;) failures += status != 0;
  return failures;
}
