// Conversions among integers, float and double in every rounding mode, with saturation.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

#define PTX(name, Type, constraint, code) \
  __device__ int name(Type a) {           \
    int r;                                \
    asm(code : "=r"(r) : constraint(a));  \
    return r;                             \
  }
PTX(float_to_s8, float, "f", "cvt.rni.sat.s8.f32 %0, %1;")
PTX(float_to_u16, float, "f", "cvt.rzi.sat.u16.f32 %0, %1;")
PTX(int_to_s8, int, "r", "cvt.sat.s8.s32 %0, %1;")
PTX(int_to_u16, int, "r", "cvt.sat.u16.s32 %0, %1;")

int main() {
  auto floats = any_floats();
  MAP_ROUNDED(floats, int, __float2int, a);
  MAP_ROUNDED(floats, unsigned, __float2uint, a);
  MAP_ROUNDED(floats, int64_t, __float2ll, a);
  MAP_ROUNDED(floats, uint64_t, __float2ull, a);
  MAP(floats, double, "float_to_double", a);
  MAP(floats, int8_t, "float_to_s8", float_to_s8(a * 50));
  MAP(floats, uint16_t, "float_to_u16", float_to_u16(a * 20000));

  auto doubles = any_doubles();
  MAP_ROUNDED(doubles, int, __double2int, a);
  MAP_ROUNDED(doubles, unsigned, __double2uint, a);
  MAP_ROUNDED(doubles, int64_t, __double2ll, a);
  MAP_ROUNDED(doubles, uint64_t, __double2ull, a);
  MAP_ROUNDED(doubles, float, __double2float, a);
  MAP(doubles, int64_t, "large_double_to_ll", __double2ll_rn(a * 0x1p51));
  MAP(doubles, float, "double_to_denormal_float", float(a * 0x1p-135));

  auto words = integers<unsigned>();
  MAP_ROUNDED(words, float, __int2float, a);
  MAP_ROUNDED(words, float, __uint2float, a);
  MAP(words, double, "int_to_double", int(a));
  MAP(words, double, "uint_to_double", a);
  MAP(words, float, "s8_to_float", int8_t(a >> 8));
  MAP(words, float, "u16_to_float", uint16_t(a >> 16));
  MAP(words, int8_t, "int_to_s8", int_to_s8(a));
  MAP(words, uint16_t, "int_to_u16", int_to_u16(a));

  auto longs = integers<uint64_t>();
  MAP_ROUNDED(longs, float, __ll2float, a);
  MAP_ROUNDED(longs, float, __ull2float, a);
  MAP_ROUNDED(longs, double, __ll2double, a);
  MAP_ROUNDED(longs, double, __ull2double, a);
}
