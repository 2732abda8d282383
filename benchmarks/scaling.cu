// One large grid that is bound by arithmetic. Prints the least wall-clock time of its launch, in milliseconds.
#include <algorithm>
#include <chrono>

#include "case.h"

__global__ void mandelbrot(int* out, int side) {
  const int pixel = blockIdx.x * blockDim.x + threadIdx.x;
  const float c_re = 3.0f * float(pixel % side) / side - 2.0f, c_im = 3.0f * float(pixel / side) / side - 1.5f;
  float re = 0, im = 0;
  int steps = 0;
  for (; steps < 500 && re * re + im * im <= 4.0f; ++steps) {
    const float next = re * re - im * im + c_re;
    im = 2.0f * re * im + c_im;
    re = next;
  }
  out[pixel] = steps;
}

int main() {
  constexpr int side = 4096;
  Buffer<int> out(side * side);
  double least = 1e9;
  for (int run = 0; run < 3; ++run) {
    CHECK(cudaDeviceSynchronize());
    const auto start = std::chrono::steady_clock::now();
    mandelbrot<<<side * side / 256, 256>>>(out, side);
    CHECK(cudaDeviceSynchronize());
    least =
        std::min(least, std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
  }
  std::printf("mandelbrot %.1f\n", least);
}
