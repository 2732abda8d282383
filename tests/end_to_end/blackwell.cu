// Forms that only Blackwell has, so that no record of an H100 covers them.
#include <cstdio>

// ptxas loads only the words that are used.
__global__ void pick_words(const unsigned* in, unsigned* out) {
  unsigned w[8];
  asm("ld.global.v8.b32 {%0, %1, %2, %3, %4, %5, %6, %7}, [%8];"
      : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3]), "=r"(w[4]), "=r"(w[5]), "=r"(w[6]), "=r"(w[7])
      : "l"(in + 8 * threadIdx.x));
  *out = w[1] * 1000 + w[4] * 100 + w[5] * 10 + w[7];
}

int main() {
  unsigned* words = nullptr;
  cudaMallocManaged(&words, 9 * sizeof(unsigned));
  for (unsigned i = 0; i < 8; ++i) words[i] = i;
  pick_words<<<1, 1>>>(words, words + 8);
  cudaDeviceSynchronize();
  std::printf("%u\n", words[8]);
  return cudaDeviceSynchronize();
}
