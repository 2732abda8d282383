// Warps that go through one table of constants once, after loads that set them a little or far apart.
#include "../kernels.h"

__constant__ float table[4096];

template <int kLoads>
__global__ void nearest(int* out, const float* points, int length) {
  float point[8], best = 1e30f;
  for (int d = 0; d < 8; ++d)
    point[d] = d < kLoads ? points[d * gridDim.x * blockDim.x + thread_number()] : 1.0f * (threadIdx.x + d);
  int label = 0;
#pragma unroll 2
  for (int first = 0; first < length; first += 8) {
    float distance = 0;
    for (int d = 0; d < 8; ++d) distance += (point[d] - table[first + d]) * (point[d] - table[first + d]);
    if (distance < best) best = distance, label = first;
  }
  out[thread_number()] = label;
}

template <int kLoads>
void probe(int* out, const float* points, int blocks, int length) {
  nearest<kLoads><<<blocks, 256>>>(out, points, length);
  launched("nearest_%d_loads_x%d_%db", kLoads, blocks, 4 * length);
}

int main() {
  int* out = zeros<int>(1 << 20);
  const float* points = zeros<float>(8 << 20);
  for (const int length : {128, 512}) {
    for (const int blocks_per_sm : {2, 4, 6, 7, 8, 24}) {
      probe<0>(out, points, 132 * blocks_per_sm, length);
      probe<1>(out, points, 132 * blocks_per_sm, length);
      probe<8>(out, points, 132 * blocks_per_sm, length);
    }
  }
}
