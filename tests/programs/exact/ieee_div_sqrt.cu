// Correctly rounded division, reciprocal and square root, on their fast and slow paths.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

int main() {
  auto floats = any_floats();
  MAP_ROUNDED(floats, float, __fdiv, a, b);
  MAP_ROUNDED(floats, float, __frcp, a);
  MAP_ROUNDED(floats, float, __fsqrt, a);
  MAP(floats, float, "__frsqrt_rn", __frsqrt_rn(a));
  MAP(floats, float, "float_div_by_3", a / 3.0f);

  auto doubles = any_doubles();
  MAP_ROUNDED(doubles, double, __ddiv, a, b);
  MAP_ROUNDED(doubles, double, __drcp, a);
  MAP_ROUNDED(doubles, double, __dsqrt, a);
  MAP(doubles, double, "double_div_by_3", a / 3.0);

  // Ordinary magnitudes, and results that are exact or nearly so.
  auto plain_floats = reals<float>(0.001, 1000);
  MAP(plain_floats, float, "float_div", a / b);
  MAP(plain_floats, float, "float_sqrt", sqrtf(a));
  MAP(plain_floats, float, "float_div_of_product", a* b / b);
  MAP(plain_floats, float, "float_sqrt_of_square", sqrtf(a * a));
  MAP(plain_floats, float, "float_denormal_quotient", a * 0x1p-100f / (b * 0x1p35f));

  auto plain_doubles = reals<double>(0.001, 1000);
  MAP(plain_doubles, double, "double_div", a / b);
  MAP(plain_doubles, double, "double_sqrt", sqrt(a));
  MAP(plain_doubles, double, "double_div_of_product", a* b / b);
  MAP(plain_doubles, double, "double_sqrt_of_square", sqrt(a * a));
  MAP(plain_doubles, double, "double_denormal_quotient", a * 0x1p-900 / (b * 0x1p140));
}
