// Draws the Mandelbrot set with one thread for each character.
#include "example.h"

constexpr int kColumns = 78, kRows = 28, kLimit = 500;

__global__ void mandelbrot(char* picture) {
  const float c_re = 3.0F * threadIdx.x / kColumns - 2.2F, c_im = 2.4F * (blockIdx.x + 0.5F) / kRows - 1.2F;
  float re = 0, im = 0;
  int steps = 0;
  for (; steps < kLimit && re * re + im * im <= 4.0F; ++steps) {
    const float next_re = re * re - im * im + c_re;
    im = 2.0F * re * im + c_im;
    re = next_re;
  }
  picture[blockIdx.x * kColumns + threadIdx.x] = steps == kLimit ? '@' : "  .:-=+*#"[min(steps / 2, 8)];
}

int main() {
  cudaDeviceProp gpu;
  check(cudaGetDeviceProperties(&gpu, 0));
  char* picture = nullptr;
  check(cudaMallocManaged(&picture, kRows * kColumns));
  mandelbrot<<<kRows, kColumns>>>(picture);
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  for (int row = 0; row < kRows; ++row) std::printf("%.*s\n", kColumns, picture + row * kColumns);
  std::printf("drawn on %s\n", gpu.name);
  check(cudaFree(picture));
}
