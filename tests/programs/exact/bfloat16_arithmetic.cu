// bfloat16 and bfloat162 arithmetic, comparisons, math functions and conversions.
// needs: sm_80
// flags: --extended-lambda
#include <cuda_bf16.h>

#include "case.h"
#include "operands.h"

using bf16 = __nv_bfloat16;
using bf162 = __nv_bfloat162;

const std::vector<uint16_t> kEdges = {0x0000, 0x8000, 0x0001, 0x8001, 0x007f, 0x0080, 0x3b80, 0x3f00, 0x3f7f, 0x3f80,
                                      0xbf80, 0x3f81, 0x3fc0, 0xc020, 0x7f7f, 0xff7f, 0x7f80, 0xff80, 0x7fc0, 0xff81};

// A quarter are arbitrary bit patterns and the rest have a magnitude in [1/8, 2).
uint32_t random_bf16(Rng& rng) { return rng.below(4) ? (rng.u32() & 0x81ff) | 0x3e00 : rng.u32() & 0xffff; }

int main() {
  const size_t n = kEdges.size();
  Operands<bf16> one(generate<bf16>(n, [](size_t i) { return bits<bf16>(kEdges[i]); }),
                     [](Rng& rng) { return bits<bf16>(uint16_t(random_bf16(rng))); });
  Operands<bf162> two(
      generate<bf162>(n, [=](size_t i) { return bits<bf162>(uint32_t(kEdges[n - 1 - i]) << 16 | kEdges[i]); }),
      [](Rng& rng) {
        const uint32_t low = random_bf16(rng);
        return bits<bf162>(random_bf16(rng) << 16 | low);
      });
#define BOTH(single, pair, ...)                 \
  MAP(one, bf16, #single, single(__VA_ARGS__)); \
  MAP(two, bf162, #pair, pair(__VA_ARGS__))
  BOTH(__hadd, __hadd2, a, b);
  BOTH(__hsub, __hsub2, a, b);
  BOTH(__hmul, __hmul2, a, b);
  BOTH(__hfma, __hfma2, a, b, c);
  BOTH(__hfma_relu, __hfma2_relu, a, b, c);
  BOTH(__hdiv, __h2div, a, b);
  BOTH(__hneg, __hneg2, a);
  BOTH(__hmax, __hmax2, a, b);
  BOTH(__hmin_nan, __hmin2_nan, a, b);
  BOTH(hsqrt, h2sqrt, a);
  BOTH(hexp, h2exp, a);
  BOTH(hlog, h2log, a);
  BOTH(hrint, h2rint, a);
  MAP(one, int, "compare", __hlt(a, b) | __heq(a, b) << 1 | __hgeu(a, b) << 2 | __hisnan(a) << 3);
  MAP(two, bf162, "__hle2", __hle2(a, b));
  MAP(two, float2, "__bfloat1622float2", __bfloat1622float2(a));
  MAP_ROUNDED(one, int, __bfloat162int, a);

  auto floats = any_floats();
  MAP_ROUNDED(floats, bf16, __float2bfloat16, a);
  MAP(floats, bf162, "__floats2bfloat162_rn", __floats2bfloat162_rn(a, b));
  auto doubles = any_doubles();
  MAP(doubles, bf16, "__double2bfloat16", __double2bfloat16(a));
  auto words = integers<unsigned>();
  MAP_ROUNDED(words, bf16, __int2bfloat16, a);
}
