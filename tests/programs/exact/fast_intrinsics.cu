// Fast intrinsics and approximate instructions, which expose the special function unit's exact bits.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

#define APPROX(name, Type, constraint, code)                  \
  __device__ Type name(Type a) {                              \
    Type r;                                                   \
    asm(code " %0, %1;" : "=" constraint(r) : constraint(a)); \
    return r;                                                 \
  }
APPROX(rcp_approx, float, "f", "rcp.approx.ftz.f32")
APPROX(rsqrt_approx, float, "f", "rsqrt.approx.ftz.f32")
APPROX(sqrt_approx, float, "f", "sqrt.approx.ftz.f32")
APPROX(ex2_approx, float, "f", "ex2.approx.ftz.f32")
APPROX(lg2_approx, float, "f", "lg2.approx.ftz.f32")
APPROX(tanh_approx, float, "f", "tanh.approx.f32")
APPROX(rcp64_approx, double, "d", "rcp.approx.ftz.f64")
APPROX(rsqrt64_approx, double, "d", "rsqrt.approx.ftz.f64")

// Once on ordinary values and once on arbitrary bit patterns.
#define FAST(function, ...)                                     \
  MAP(plain, float, #function "_plain", function(__VA_ARGS__)); \
  MAP(any, float, #function "_any", function(__VA_ARGS__))

int main() {
  auto plain = reals<float>(-7, 7);
  auto any = any_floats();
  FAST(rcp_approx, a);
  FAST(rsqrt_approx, a);
  FAST(sqrt_approx, a);
  FAST(ex2_approx, a);
  FAST(lg2_approx, a);
  FAST(tanh_approx, a);
  FAST(__sinf, a);
  FAST(__cosf, a);
  FAST(__tanf, a);
  FAST(__expf, a);
  FAST(__exp10f, a);
  FAST(__logf, a);
  FAST(__log2f, a);
  FAST(__log10f, a);
  FAST(__powf, fabsf(a), b);
  FAST(__fdividef, a, b);

  auto doubles = any_doubles();
  MAP(doubles, double, "rcp64_approx", rcp64_approx(a));
  MAP(doubles, double, "rsqrt64_approx", rsqrt64_approx(a));
}
