// Prints one element of a tcgen05.mma for each line of its input. tcgen05_dots.py writes those lines.
#include <iostream>

#include "case.h"
#include "tcgen05.h"

struct Dot {
  uint32_t form, descriptor, c, a_scales, b_scales, metadata[2];
  uint32_t a[8], b[16];
};

constexpr uint32_t kScalesOfA = 32, kScalesOfB = 40, kMetadata = 48;

#define MMA(form, operands)                                                                                        \
  asm volatile("tcgen05.mma" form " [%0], %1, %2, " operands ", 1;" ::"r"(d), "l"(a), "l"(b), "r"(dot.descriptor), \
               "r"(d + kMetadata), "r"(d + kScalesOfA), "r"(d + kScalesOfB)                                        \
               : "memory")
#define DENSE_OR_SPARSE(kind, scales)                       \
  if (dot.descriptor & 4) {                                 \
    MMA(".sp.cta_group::1.kind::" kind, "[%4], %3" scales); \
  } else {                                                  \
    MMA(".cta_group::1.kind::" kind, "%3" scales);          \
  }                                                         \
  break

__device__ void multiply(const Dot& dot, uint32_t d, uint64_t a, uint64_t b) {
  switch (dot.form) {
    case 0: DENSE_OR_SPARSE("f16", "");
    case 1: DENSE_OR_SPARSE("tf32", "");
    case 2: DENSE_OR_SPARSE("f8f6f4", "");
    case 3: DENSE_OR_SPARSE("i8", "");
    case 4: DENSE_OR_SPARSE("mxf8f6f4.block_scale.scale_vec::1X", ", [%5], [%6]");
    case 5: DENSE_OR_SPARSE("mxf4nvf4.block_scale.scale_vec::2X", ", [%5], [%6]");
    default: DENSE_OR_SPARSE("mxf4nvf4.block_scale.scale_vec::4X", ", [%5], [%6]");
  }
}

// Every row of A is the same, and every column of B.
__global__ void multiply_all(const Dot* dots, uint32_t* results) {
  __shared__ alignas(128) uint32_t a[2][8][4], b[4][8][4];
  __shared__ uint64_t done;
  __shared__ uint32_t columns;
  const Dot& dot = dots[blockIdx.x];
  const uint32_t line = threadIdx.x / 32, row = threadIdx.x / 4 % 8, word = threadIdx.x % 4;
  if (line < 2) a[line][row][word] = dot.a[4 * line + word];
  b[line][row][word] = dot.b[4 * line + word];
  if (threadIdx.x < 32) allocate(&columns, 64);
  if (threadIdx.x == 0) initialise(&done);
  __syncthreads();

  const uint32_t own = columns + own_lanes();
  for (uint32_t i = 0; i < 8; ++i) {
    store_column(own + i, dot.c);
    store_column(own + kScalesOfA + i, dot.a_scales);
    store_column(own + kScalesOfB + i, dot.b_scales);
  }
  const uint32_t half = dot.metadata[0] >> (threadIdx.x / 8 % 2 * 16) & 0xffff;
  store_column(own + kMetadata, dot.form < 2 ? half * 0x10001 : dot.metadata[0]);
  store_column(own + kMetadata + 1, dot.metadata[1]);
  wait_for_stores();
  fence_proxy();
  __syncthreads();

  if (threadIdx.x == 0) {
    multiply(dot, columns, matrix_descriptor(a, 128, 0), matrix_descriptor(b, 128, 0));
    commit(&done);
  }
  wait_on(&done, 0);
  const uint32_t result = load_column(own + blockIdx.x % 8);
  if (threadIdx.x == blockIdx.x % 128) results[blockIdx.x] = result;
  __syncthreads();
  if (threadIdx.x < 32) deallocate(columns, 64);
}

int main() {
  std::vector<uint32_t> words;
  for (uint32_t word = 0; std::cin >> word;) words.push_back(word);
  const Buffer<uint32_t> dots(words), results(words.size() * 4 / sizeof(Dot));
  multiply_all<<<results.size, 128>>>(reinterpret_cast<const Dot*>(dots.ptr), results);
  for (const uint32_t result : results.read()) std::printf("%u\n", result);
}
