// Bit counting, reversal, funnel shifts, bit fields, three-input logic and byte permutes.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

#define PTX(name, code)                                          \
  __device__ unsigned name(unsigned a, unsigned b, unsigned c) { \
    unsigned r;                                                  \
    asm(code : "=r"(r) : "r"(a), "r"(b), "r"(c));                \
    return r;                                                    \
  }
PTX(bfe_unsigned, "bfe.u32 %0, %1, %2, %3;")
PTX(bfe_signed, "bfe.s32 %0, %1, %2, %3;")
PTX(bfi, "bfi.b32 %0, %1, %2, %3, 11;")
PTX(bfind_signed, "bfind.s32 %0, %1;")
PTX(bfind_shift, "bfind.shiftamt.u32 %0, %1;")
PTX(bmsk, "bmsk.clamp.b32 %0, %1, %2;")
PTX(szext, "szext.wrap.s32 %0, %1, %2;")
PTX(shl_clamped, "shl.b32 %0, %1, %2;")
PTX(sar_clamped, "shr.s32 %0, %1, %2;")
PTX(lop3, "lop3.b32 %0, %1, %2, %3, 0x6b;")
PTX(prmt_sign, "prmt.b32 %0, %1, %2, %3;")
PTX(prmt_f4e, "prmt.b32.f4e %0, %1, %2, %3;")
PTX(prmt_b4e, "prmt.b32.b4e %0, %1, %2, %3;")
PTX(prmt_rc8, "prmt.b32.rc8 %0, %1, %2, %3;")
PTX(prmt_ecl, "prmt.b32.ecl %0, %1, %2, %3;")
PTX(prmt_ecr, "prmt.b32.ecr %0, %1, %2, %3;")
PTX(prmt_rc16, "prmt.b32.rc16 %0, %1, %2, %3;")

int main() {
  auto in = integers<unsigned>();
  auto wide = integers<uint64_t>();
#define WORD(function, ...) MAP(in, unsigned, #function, function(__VA_ARGS__))
  WORD(__popc, a);
  WORD(__clz, a);
  WORD(__ffs, a);
  WORD(__brev, a);
  WORD(__fns, a, b & 31, int(c % 9) - 4);
  WORD(__funnelshift_l, a, b, c);
  WORD(__funnelshift_lc, a, b, c);
  WORD(__funnelshift_r, a, b, c);
  WORD(__funnelshift_rc, a, b, c);
  WORD(__byte_perm, a, b, c & 0x7777);
  WORD(bfe_unsigned, a, b % 40, c % 40);
  WORD(bfe_signed, a, b % 40, c % 40);
  WORD(bfi, a, b, c % 40);
  WORD(bfind_signed, a, b, c);
  WORD(bfind_shift, a, b, c);
  WORD(bmsk, a % 40, b % 40, c);
  WORD(szext, a, b, c);
  WORD(shl_clamped, a, b, c);
  WORD(sar_clamped, a, b, c);
  WORD(lop3, a, b, c);
  WORD(prmt_sign, a, b, c);
  WORD(prmt_f4e, a, b, c);
  WORD(prmt_b4e, a, b, c);
  WORD(prmt_rc8, a, b, c);
  WORD(prmt_ecl, a, b, c);
  WORD(prmt_ecr, a, b, c);
  WORD(prmt_rc16, a, b, c);
  MAP(in, unsigned, "majority", (a & b) | (a & c) | (b & c));
  MAP(wide, int, "__popcll", __popcll(a));
  MAP(wide, int, "__clzll", __clzll(a));
  MAP(wide, int, "__ffsll", __ffsll(a));
  MAP(wide, uint64_t, "__brevll", __brevll(a));
  MAP(wide, uint64_t, "rotate_64", a << (b & 63) | a >> (-b & 63));
}
