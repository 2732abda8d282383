// Instructions that few programs hold. The first argument names one.
#include <cuda_fp16.h>

#include <string>

#include "case.h"

// From sm_90, ptxas makes one VHMNMX of this.
__global__ void largest_of_three(const __half2* in, float* out) {
  const __half2 largest = __hmax2(__hmax2(in[0], in[1]), in[2]);
  out[0] = __low2float(largest);
  out[1] = __high2float(largest);
}

__global__ void reducing_load(unsigned* word) {
#if __CUDA_ARCH__ >= 900
  asm volatile("multimem.ld_reduce.relaxed.sys.global.add.u32 %0, [%1];" : "=r"(word[1]) : "l"(word));
#endif
}

int main(int, char** arguments) {
  if (arguments[1] == std::string("reducing_load")) {
    Buffer<unsigned> words(2);
    reducing_load<<<1, 1>>>(words);
    std::puts(cudaGetErrorName(cudaDeviceSynchronize()));
    return 0;
  }
  const Buffer<__half2> in(generate<__half2>(3, [](int i) { return __floats2half2_rn(i, -i); }));
  Buffer<float> out(2);
  largest_of_three<<<1, 1>>>(in, out);
  std::printf("%g %g\n", out.read()[0], out.read()[1]);
}
