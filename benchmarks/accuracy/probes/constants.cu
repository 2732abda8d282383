// Constants that every lane reads alike, from tables of several sizes.
#include "../kernels.h"

__constant__ float table[4096];

// `kRun` neighbouring constants in each round.
template <int kRun>
__global__ void uniform(float* out, int length, int passes) {
  float sums[4] = {1.0f * threadIdx.x};
  for (int pass = 0; pass < passes; ++pass) {
#pragma unroll 1
    for (int first = 0; first < length; first += kRun) {
#pragma unroll
      for (int i = 0; i < kRun; ++i) sums[i % 4] = sums[i % 4] * sums[i % 4] + table[first + i];
    }
  }
  out[thread_number()] = sums[0] + sums[1] + sums[2] + sums[3];
}

// The compiler knows every address.
template <int kLength>
__global__ void unrolled(float* out) {
  float sums[4] = {1.0f * threadIdx.x};
#pragma unroll
  for (int i = 0; i < kLength; ++i) sums[i % 4] = sums[i % 4] * sums[i % 4] + table[i];
  out[thread_number()] = sums[0] + sums[1] + sums[2] + sums[3];
}

int main() {
  float* out = zeros<float>(1 << 20);
  for (const int length : {64, 256, 384, 512, 1024, 4096}) {
    for (const auto& [blocks, threads] : {std::pair{1, 32}, {1, 1024}, {1056, 256}}) {
      uniform<16><<<blocks, threads>>>(out, length, (blocks == 1 ? 8192 : 1024) / length + 1);
      launched("uniform_%db_%dx%d", 4 * length, blocks, threads);
    }
  }
  uniform<1><<<1056, 256>>>(out, 64, 4);
  launched("uniform_single_256b");
  uniform<1><<<1056, 256>>>(out, 512, 1);
  launched("uniform_single_2048b");
  for (const int blocks : {264, 528, 792}) {
    uniform<8><<<blocks, 256>>>(out, 640, 1);
    launched("uniform_eights_%dx256", blocks);
    uniform<4><<<blocks, 256>>>(out, 1024, 1);
    launched("uniform_fours_%dx256", blocks);
  }
  unrolled<256><<<2112, 256>>>(out);
  launched("unrolled_1024b");
  unrolled<1024><<<1056, 256>>>(out);
  launched("unrolled_4096b");
}
