// Warpgroup MMA from shared memory and registers, plain and swizzled, on small integers checked against the host.
// needs: sm_90a
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <type_traits>

#include "case.h"

constexpr int kM = 64, kN = 16, kK = 64;

// Where an element of a K-major tile lives: in 8x8 core matrices, or in 128-byte swizzled rows.
__device__ int place(int row, int k, bool swizzled) {
  return swizzled ? row * kK + (k / 8 ^ row % 8) * 8 + k % 8 : row / 8 * 8 * kK + k / 8 * 64 + row % 8 * 8 + k % 8;
}

__device__ uint64_t descriptor(const void* start, bool swizzled) {
  const uint64_t address = __cvta_generic_to_shared(start) & 0x3ffff, leading = swizzled ? 16 : 128, stride = 1024;
  return address >> 4 | (leading >> 4) << 16 | (stride >> 4) << 32 | uint64_t(swizzled) << 62;
}

#define SUMS "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]), "+f"(d[4]), "+f"(d[5]), "+f"(d[6]), "+f"(d[7])
#define WGMMA(types, operands, ...)                                                                                    \
  asm volatile("wgmma.mma_async.sync.aligned.m64n16k16.f32." types " {%0, %1, %2, %3, %4, %5, %6, %7}, " operands:SUMS \
:__VA_ARGS__                                                                                                           \
               : "memory")

// D = A * transpose(B) + 1.
template <class T, bool swizzled, bool a_in_registers>
__global__ void multiply(const T* a, const T* b, float* out) {
#ifndef __CUDA_ARCH_FEAT_SM90_ALL  // -arch=sm_90a also emits portable compute_90 PTX, which has no wgmma.
  __trap();
#else
  __shared__ alignas(1024) T left[kM * kK];
  __shared__ alignas(1024) T right[kN * kK];
  const int t = threadIdx.x, row = t / 32 * 16 + t % 32 / 4, pair = t % 4 * 2;
  for (int i = t; i < kM * kK; i += 128) left[place(i / kK, i % kK, swizzled)] = a[i];
  for (int i = t; i < kN * kK; i += 128) right[place(i / kK, i % kK, swizzled)] = b[i];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();

  unsigned fragments[kK / 16][4];
  for (int k = 0; k < kK; k += 16)
    for (int i = 0; i < 4; ++i)
      fragments[k / 16][i] = *reinterpret_cast<const unsigned*>(a + (row + i % 2 * 8) * kK + k + i / 2 * 8 + pair);
  if (a_in_registers)
    for (auto& f : fragments) asm volatile("" : "+r"(f[0]), "+r"(f[1]), "+r"(f[2]), "+r"(f[3]));
  float d[8] = {1, 1, 1, 1, 1, 1, 1, 1};
  asm volatile("wgmma.fence.sync.aligned;" : SUMS : : "memory");
#pragma unroll
  for (int k = 0; k < kK; k += 16) {
    const uint64_t from_a = descriptor(left + place(0, k, swizzled), swizzled);
    const uint64_t from_b = descriptor(right + place(0, k, swizzled), swizzled);
    const unsigned* f = fragments[k / 16];
    if (a_in_registers)
      WGMMA("f16.f16", "{%8, %9, %10, %11}, %12, 1, 1, 1, 0;", "r"(f[0]), "r"(f[1]), "r"(f[2]), "r"(f[3]), "l"(from_b));
    else if (std::is_same_v<T, half>)
      WGMMA("f16.f16", "%8, %9, 1, 1, 1, 0, 0;", "l"(from_a), "l"(from_b));
    else
      WGMMA("bf16.bf16", "%8, %9, 1, 1, 1, 0, 0;", "l"(from_a), "l"(from_b));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" : SUMS : : "memory");
  for (int i = 0; i < 8; ++i) out[(row + i / 2 % 2 * 8) * kN + i / 4 * 8 + pair + i % 2] = d[i];
#endif
}

template <class T, bool swizzled, bool a_in_registers>
void run(const char* name, uint64_t seed) {
  Rng rng(seed);
  const auto small = [&](size_t) { return T(int(rng.below(19)) - 9); };
  const auto a = generate<T>(kM * kK, small), b = generate<T>(kN * kK, small);
  Buffer<T> left(a), right(b);
  Buffer<float> out(kM * kN);
  multiply<T, swizzled, a_in_registers><<<1, 128>>>(left, right, out);
  const auto result = out.read();
  int wrong = 0;
  for (int i = 0; i < kM * kN; ++i) {
    float sum = 1;
    for (int k = 0; k < kK; ++k) sum += float(a[i / kN * kK + k]) * float(b[i % kN * kK + k]);
    wrong += sum != result[i];
  }
  digest(name, result);
  std::printf("%s_mismatches %d\n", name, wrong);
}

int main() {
  run<half, false, false>("f16_plain", 1);
  run<half, true, false>("f16_swizzle_128", 2);
  run<half, true, true>("f16_a_in_registers", 3);
  run<__nv_bfloat16, false, false>("bf16_plain", 4);
}
