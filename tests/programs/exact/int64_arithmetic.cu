// 64- and 128-bit integer arithmetic, division and explicit carry chains.
// flags: --extended-lambda
#include "case.h"
#include "operands.h"

using u128 = unsigned __int128;

__device__ bool divisible(int64_t a, int64_t b) { return b != 0 && !(a == INT64_MIN && b == -1); }
__device__ u128 join(uint64_t hi, uint64_t lo) { return u128(hi) << 64 | lo; }

#define CARRY_CHAIN(name, code)                                                                \
  __device__ uint3 name(uint64_t a, uint64_t b) {                                              \
    uint3 r;                                                                                   \
    asm(code                                                                                   \
        : "=&r"(r.x), "=&r"(r.y), "=&r"(r.z)                                                   \
        : "r"(unsigned(a)), "r"(unsigned(a >> 32)), "r"(unsigned(b)), "r"(unsigned(b >> 32))); \
    return r;                                                                                  \
  }
CARRY_CHAIN(add_chain, "add.cc.u32 %0, %3, %5; addc.cc.u32 %1, %4, %6; addc.u32 %2, 0, 0;")
CARRY_CHAIN(sub_chain, "sub.cc.u32 %0, %3, %5; subc.cc.u32 %1, %4, %6; subc.u32 %2, 0, 0;")
CARRY_CHAIN(mad_chain, "mad.lo.cc.u32 %0, %3, %4, %5; madc.hi.cc.u32 %1, %3, %4, %6; addc.u32 %2, 0, 0;")

int main() {
  auto in = integers<uint64_t>();
  MAP(in, uint64_t, "add3", a + b + c);
  MAP(in, uint64_t, "sub3", a - b - c);
  MAP(in, uint64_t, "negate", -a);
  MAP(in, uint64_t, "mad", a * b + c);
  MAP(in, uint64_t, "shift_add", (a << 11) + b);
  MAP(in, int64_t, "mul64hi", __mul64hi(a, b));
  MAP(in, uint64_t, "umul64hi", __umul64hi(a, b));
  MAP(in, uint64_t, "udiv", b ? a / b : 0);
  MAP(in, uint64_t, "urem", b ? a % b : 0);
  MAP(in, int64_t, "sdiv", divisible(a, b) ? int64_t(a) / int64_t(b) : 0);
  MAP(in, int64_t, "srem", divisible(a, b) ? int64_t(a) % int64_t(b) : 0);
  MAP(in, uint64_t, "urem_by_prime", a % 1000000007);
  MAP(in, int64_t, "sdiv_by_1000", int64_t(a) / 1000);
  MAP(in, uint64_t, "shl", a << (b & 63));
  MAP(in, uint64_t, "shr", a >> (b & 63));
  MAP(in, int64_t, "sar", int64_t(a) >> (b & 63));
  MAP(in, int64_t, "clamp_signed", llmin(llmax(a, b), c));
  MAP(in, uint64_t, "clamp_unsigned", ullmin(ullmax(a, b), c));
  MAP(in, int64_t, "abs", int64_t(a) == INT64_MIN ? 0 : llabs(int64_t(a)));
  MAP(in, int, "compare", (a < b) | (int64_t(a) <= int64_t(b)) << 1 | (a != c) << 2);
  MAP(in, uint3, "add_carry", add_chain(a, b));
  MAP(in, uint3, "sub_borrow", sub_chain(a, b));
  MAP(in, uint3, "mad_carry", mad_chain(a, b));
  MAP(in, u128, "add_128", join(a, b) + join(c, a));
  MAP(in, u128, "mul_128", join(a, b) * join(c, a));
  MAP(in, u128, "shift_128", join(a, b) >> (c & 127));
  MAP(in, uint64_t, "mulmod_128", c ? uint64_t(u128(a) * b % c) : 0);
}
