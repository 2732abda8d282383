// Single-precision add, multiply and FMA in every rounding mode, with comparisons and modifiers.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

#define PTX(name, code)                              \
  __device__ float name(float a, float b, float c) { \
    float r;                                         \
    asm(code : "=f"(r) : "f"(a), "f"(b), "f"(c));    \
    return r;                                        \
  }
PTX(add_ftz, "add.rn.ftz.f32 %0, %1, %2;")
PTX(mul_ftz, "mul.rn.ftz.f32 %0, %1, %2;")
PTX(fma_ftz, "fma.rm.ftz.f32 %0, %1, %2, %3;")
PTX(fma_sat, "fma.rn.sat.f32 %0, %1, %2, %3;")

int main() {
  auto in = any_floats();
  MAP_ROUNDED(in, float, __fadd, a, b);
  MAP_ROUNDED(in, float, __fsub, a, b);
  MAP_ROUNDED(in, float, __fmul, a, b);
  MAP_ROUNDED(in, float, __fmaf, a, b, c);
  MAP(in, float, "contracted", a* b - c);
  MAP(in, float, "product_error", fmaf(a, b, -__fmul_rn(a, b)));
  MAP(in, float, "scaled_product", a * 0.25f * b);
  MAP(in, float, "negated_absolute", -fabsf(a) + fabsf(b));
  MAP(in, float, "add_ftz", add_ftz(a, b, c));
  MAP(in, float, "mul_ftz", mul_ftz(a, b, c));
  MAP(in, float, "fma_ftz", fma_ftz(a, b, c));
  MAP(in, float, "fma_sat", fma_sat(a, b, c));
  MAP(in, float, "saturate", __saturatef(a));
  MAP(in, float, "min", fminf(a, b));
  MAP(in, float, "max", fmaxf(a, b));
  MAP(in, float, "copysign", copysignf(a, b));
  MAP(in, float, "select", a > b ? c : a);
  MAP(in, float, "compare_as_float", a <= b ? 1.0f : 0.0f);
  MAP(in, int, "compare", (a < b) | (a == b) << 1 | !(a >= b) << 2 | (a != b) << 3);
  MAP(in, int, "classify", isnan(a) | isinf(a) << 1 | isfinite(a) << 2 | signbit(a) << 3);
  MAP(in, float, "rint", rintf(a));
  MAP(in, float, "floor", floorf(a));
  MAP(in, float, "ceil", ceilf(a));
  MAP(in, float, "trunc", truncf(a));
  MAP(in, float, "round", roundf(a));
}
