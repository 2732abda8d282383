// Launches an empty kernel as many times as its argument says. With 0 it never calls CUDA.
#include <cstdlib>

__global__ void empty() {}

int main(int /*argc*/, char** argv) {
  const int launches = std::atoi(argv[1]);
  for (int i = 0; i < launches; ++i) empty<<<1, 1>>>();
  return launches == 0 ? 0 : cudaDeviceSynchronize();
}
