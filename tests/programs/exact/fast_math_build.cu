// Ordinary float code built with --use_fast_math: flushed denormals and approximate functions.
// flags: --extended-lambda --use_fast_math
#include "case.h"
#include "operands.h"

__device__ float gelu(float x) { return 0.5f * x * (1 + tanhf(0.7978846f * (x + 0.044715f * x * x * x))); }

__device__ float3 normalised(float x, float y, float z) {
  const float scale = rsqrtf(x * x + y * y + z * z);
  return {x * scale, y * scale, z * scale};
}

int main() {
  auto any = any_floats();
  MAP(any, float, "add", a + b);
  MAP(any, float, "mul", a* b);
  MAP(any, float, "fma", a* b + c);
  MAP(any, float, "div", a / b);
  MAP(any, float, "sqrt", sqrtf(a));
  MAP(any, float, "min", fminf(a, b));
  MAP(any, float, "floor", floorf(a));
  MAP(any, int, "compare", (a < b) | (a == b) << 1);
  MAP(any, int, "to_int_up", __float2int_ru(a));
  MAP(any, double, "to_double", a);

  auto plain = reals<float>(-6, 6);
  MAP(plain, float, "sin_cos", sinf(a) * cosf(b));
  MAP(plain, float, "sigmoid", 1 / (1 + expf(-a)));
  MAP(plain, float, "softplus", logf(1 + expf(a)));
  MAP(plain, float, "pow", powf(fabsf(a), b));
  MAP(plain, float, "gelu", gelu(a));
  MAP(plain, float3, "normalise", normalised(a, b, c));
}
