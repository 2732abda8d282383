// Instructions that only the assemblers after CUDA 13.0 write.
#include <cstdio>

__global__ void new_forms(unsigned long long a, unsigned long long b, unsigned long long c, unsigned x, unsigned y) {
  unsigned long long low, high;
  asm("clmad.lo.u64 %0, %2, %3, %4; clmad.hi.u64 %1, %2, %3, %4;" : "=&l"(low), "=l"(high) : "l"(a), "l"(b), "l"(c));
  printf("clmad %016llx %016llx\n", low, high);

  __shared__ unsigned long long barrier;
  unsigned is_new;
  asm volatile(
      "{ .reg .pred p; mbarrier.init.layout::v1.shared.b64 [%1], 1;"
      "mbarrier.check_layout.layout::v1.shared::cta.b64 p, [%1]; selp.b32 %0, 1, 0, p; }"
      : "=r"(is_new)
      : "r"(unsigned(__cvta_generic_to_shared(&barrier)))
      : "memory");
  printf("layout %u\n", is_new);

#if __CUDA_ARCH__ >= 1200
  unsigned plain, scaled, fixed, sum;
  const unsigned short elements = x + threadIdx.x, scales = y + threadIdx.x;
  asm("cvt.rn.bf16x2.e4m3x2 %0, %1;" : "=r"(plain) : "h"(elements));
  asm("cvt.rn.scaled::n2::ue8m0.bf16x2.e4m3x2 %0, %1, %2;" : "=r"(scaled) : "h"(elements), "h"(scales));
  asm("cvt.rn.scaled::n2::ue8m0.bf16x2.s2f6x2 %0, %1, %2;" : "=r"(fixed) : "h"(elements), "h"(scales));
  asm("add.sat.u32 %0, %1, %2;" : "=r"(sum) : "r"(x + threadIdx.x), "r"(y));
  printf("%08x %08x %08x %08x\n", plain, scaled, fixed, sum);

  unsigned short packed[3];
  const float one = 1 + threadIdx.x;
  asm("cvt.rn.satfinite.s2f6x2.f32 %0, %1, %2;" : "=h"(packed[0]) : "f"(5 * one), "f"(-2.5F / 64 * one));
  asm("cvt.rn.satfinite.scaled::n2::ue8m0.s2f6x2.bf16x2 %0, %1, %2;" : "=h"(packed[1]) : "r"(fixed), "h"(scales));
  asm("cvt.rn.satfinite.relu.s2f6x2.f32 %0, %1, %2;" : "=h"(packed[2]) : "f"(-one), "f"(one));
  printf("%04x %04x %04x\n", packed[0], packed[1], packed[2]);
#endif
}

int main() {
  new_forms<<<1, 1>>>(0x802181e6e230707f, 0x8dceb534efa548a2, 0x10bf51ed74c7a3c9, 0x9000c038, 0x9000817e);
  return cudaDeviceSynchronize();
}
