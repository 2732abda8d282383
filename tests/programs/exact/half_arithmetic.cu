// half and half2 arithmetic, comparisons, math functions and conversions.
// flags: --extended-lambda
#include <cuda_fp16.h>

#include "case.h"
#include "operands.h"

const std::vector<uint16_t> kEdges = {0x0000, 0x8000, 0x0001, 0x8001, 0x03ff, 0x0400, 0x1000, 0x3800, 0x3bff, 0x3c00,
                                      0xbc00, 0x3c01, 0x3e00, 0xc100, 0x7bff, 0xfbff, 0x7c00, 0xfc00, 0x7e00, 0xfd01};

// Half are arbitrary bit patterns and half have a magnitude in [0.5, 2).
uint32_t random_half(Rng& rng) { return rng.below(2) ? rng.u32() & 0xffff : (rng.u32() & 0x87ff) | 0x3800; }

int main() {
  const size_t n = kEdges.size();
  Operands<half> one(generate<half>(n, [](size_t i) { return bits<half>(kEdges[i]); }),
                     [](Rng& rng) { return bits<half>(uint16_t(random_half(rng))); });
  Operands<half2> two(
      generate<half2>(n, [=](size_t i) { return bits<half2>(uint32_t(kEdges[n - 1 - i]) << 16 | kEdges[i]); }),
      [](Rng& rng) {
        const uint32_t low = random_half(rng);
        return bits<half2>(random_half(rng) << 16 | low);
      });
#define BOTH(single, pair, ...)                 \
  MAP(one, half, #single, single(__VA_ARGS__)); \
  MAP(two, half2, #pair, pair(__VA_ARGS__))
  BOTH(__hadd, __hadd2, a, b);
  BOTH(__hsub, __hsub2, a, b);
  BOTH(__hmul, __hmul2, a, b);
  BOTH(__hfma, __hfma2, a, b, c);
  BOTH(__hadd_sat, __hadd2_sat, a, b);
  BOTH(__hfma_sat, __hfma2_sat, a, b, c);
  BOTH(__hdiv, __h2div, a, b);
  BOTH(__hneg, __hneg2, a);
  BOTH(__habs, __habs2, a);
  BOTH(__hmax, __hmax2, a, b);
  BOTH(__hmin_nan, __hmin2_nan, a, b);
  BOTH(hsqrt, h2sqrt, a);
  BOTH(hrcp, h2rcp, a);
  BOTH(hexp, h2exp, a);
  BOTH(hlog, h2log, a);
  BOTH(hsin, h2sin, a);
  BOTH(htanh_approx, h2tanh_approx, a);
  BOTH(hrint, h2rint, a);
  BOTH(hfloor, h2floor, a);
  MAP(one, int, "compare", __hlt(a, b) | __heq(a, b) << 1 | __hgeu(a, b) << 2 | __hisnan(a) << 3);
  MAP(two, half2, "__hle2", __hle2(a, b));
  MAP(two, unsigned, "__hgtu2_mask", __hgtu2_mask(a, b));
  MAP(two, half2, "__hcmadd", __hcmadd(a, b, c));
  MAP(two, half2, "swizzled_fma", __hfma2(__low2half2(a), __lowhigh2highlow(b), __high2half2(c)));
  MAP(two, float2, "__half22float2", __half22float2(a));
  MAP_ROUNDED(one, int, __half2int, a);

  auto floats = any_floats();
  MAP_ROUNDED(floats, half, __float2half, a);
  MAP(floats, half2, "__floats2half2_rn", __floats2half2_rn(a * 0x1p-16f, b * 20000));
  auto doubles = any_doubles();
  MAP(doubles, half, "__double2half", __double2half(a));
  auto words = integers<unsigned>();
  MAP_ROUNDED(words, half, __int2half, a);
}
