// 32-bit integer arithmetic: products, division, shifts, comparisons and narrow types.
// flags: --extended-lambda
#include <climits>

#include "case.h"
#include "operands.h"

__device__ bool divisible(int a, int b) { return b != 0 && !(a == INT_MIN && b == -1); }

__device__ int add_saturated(int a, int b) {
  int sum;
  asm("add.sat.s32 %0, %1, %2;" : "=r"(sum) : "r"(a), "r"(b));
  return sum;
}

int main() {
  auto in = integers<unsigned>();
  MAP(in, unsigned, "add3", a + b - c);
  MAP(in, int, "add_sat", add_saturated(a, b));
  MAP(in, unsigned, "mad", a* b + c);
  MAP(in, unsigned, "shift_add", (a << 5) + b);
  MAP(in, int, "mulhi", __mulhi(a, b));
  MAP(in, unsigned, "umulhi", __umulhi(a, b));
  MAP(in, int, "mul24", __mul24(a, b));
  MAP(in, unsigned, "umul24", __umul24(a, b));
  MAP(in, int64_t, "mad_wide_signed", int64_t(int(a)) * int(b) + int(c));
  MAP(in, uint64_t, "mad_wide_unsigned", uint64_t(a) * b + c);
  MAP(in, unsigned, "udiv", b ? a / b : 0);
  MAP(in, unsigned, "urem", b ? a % b : 0);
  MAP(in, int, "sdiv", divisible(a, b) ? int(a) / int(b) : 0);
  MAP(in, int, "srem", divisible(a, b) ? int(a) % int(b) : 0);
  MAP(in, unsigned, "udiv_by_7", a / 7);
  MAP(in, int, "sdiv_by_minus_10", int(a) / -10);
  MAP(in, int, "srem_by_16", int(a) % 16);
  MAP(in, unsigned, "shl", a << (b & 31));
  MAP(in, unsigned, "shr", a >> (b & 31));
  MAP(in, int, "sar", int(a) >> (b & 31));
  MAP(in, int, "clamp_signed", min(max(int(a), int(b)), int(c)));
  MAP(in, unsigned, "clamp_unsigned", min(max(a, b), c));
  MAP(in, int, "abs", int(a) == INT_MIN ? 0 : abs(int(a)));
  MAP(in, unsigned, "sad", __sad(a, b, c));
  MAP(in, unsigned, "usad", __usad(a, b, c));
  MAP(in, int, "rhadd", __rhadd(a, b));
  MAP(in, unsigned, "uhadd", __uhadd(a, b));
  MAP(in, int, "compare", (a < b) | (int(a) < int(b)) << 1 | (a == c) << 2 | (a >= b && int(b) > int(c)) << 3);
  MAP(in, int16_t, "mad_16", int16_t(a) * int16_t(b) + int8_t(c));
  MAP(in, int16_t, "div_16", int16_t(b) ? int16_t(a) / int16_t(b) : 0);
  MAP(in, uint8_t, "rem_8", uint8_t(b) ? uint8_t(a) % uint8_t(b) : 0);
}
