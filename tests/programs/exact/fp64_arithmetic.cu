// Double-precision add, multiply and FMA in every rounding mode, with comparisons and NaN payloads.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

// A quiet or signalling NaN that keeps the sign and mantissa of x.
__device__ double nan_from(double x) { return bits<double>(bits<uint64_t>(x) | 0x7ff0000000000001ull); }

__device__ double2 two_sum(double a, double b) {
  const double sum = a + b, part = sum - a;
  return {sum, (a - (sum - part)) + (b - part)};
}

int main() {
  auto in = any_doubles();
  MAP_ROUNDED(in, double, __dadd, a, b);
  MAP_ROUNDED(in, double, __dsub, a, b);
  MAP_ROUNDED(in, double, __dmul, a, b);
  MAP_ROUNDED(in, double, __fma, a, b, c);
  MAP(in, double, "contracted", a* b - c);
  MAP(in, double, "product_error", fma(a, b, -__dmul_rn(a, b)));
  MAP(in, double2, "two_sum", two_sum(a, b));
  MAP(in, double, "immediates", a * 0.1 + 2.0);
  MAP(in, double, "negated_absolute", -fabs(a) + fabs(b));
  MAP(in, double, "nan_add", nan_from(a) + nan_from(b));
  MAP(in, double, "nan_mul", nan_from(a) * b);
  MAP(in, double, "nan_fma", fma(nan_from(a), nan_from(b), nan_from(c)));
  MAP(in, double, "min", fmin(a, b));
  MAP(in, double, "max", fmax(a, b));
  MAP(in, double, "copysign", copysign(a, b));
  MAP(in, double, "select", a > b ? c : a);
  MAP(in, int, "compare", (a < b) | (a == b) << 1 | !(a >= b) << 2 | (a != b) << 3);
  MAP(in, int, "classify", isnan(a) | isinf(a) << 1 | isfinite(a) << 2 | signbit(a) << 3);
  MAP(in, double, "rint", rint(a));
  MAP(in, double, "floor", floor(a));
  MAP(in, double, "ceil", ceil(a));
  MAP(in, double, "trunc", trunc(a));
  MAP(in, double, "round", round(a));
}
