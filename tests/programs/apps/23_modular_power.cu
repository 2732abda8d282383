// 256-bit Montgomery exponentiation, and Fermat tests of 64-bit numbers with 128-bit remainders.
#include "case.h"

constexpr int kLimbs = 4, kCount = 128;
using Wide = unsigned __int128;

struct Number {
  uint64_t limb[kLimbs];
};

// The modulus is odd and below 2^254, so the running sum needs one extra limb only.
__device__ Number multiply(const Number& a, const Number& b, const Number& modulus, uint64_t inverse) {
  Number t = {};
  for (int i = 0; i < kLimbs; ++i) {
    Wide carry = 0;
    for (int j = 0; j < kLimbs; ++j) {
      carry += Wide(a.limb[j]) * b.limb[i] + t.limb[j];
      t.limb[j] = carry;
      carry >>= 64;
    }
    const uint64_t top = carry, factor = t.limb[0] * inverse;
    carry = (Wide(factor) * modulus.limb[0] + t.limb[0]) >> 64;
    for (int j = 1; j < kLimbs; ++j) {
      carry += Wide(factor) * modulus.limb[j] + t.limb[j];
      t.limb[j - 1] = carry;
      carry >>= 64;
    }
    t.limb[kLimbs - 1] = top + uint64_t(carry);
  }
  Number less;
  uint64_t borrow;
  asm("sub.cc.u64 %0, %5, %9; subc.cc.u64 %1, %6, %10; subc.cc.u64 %2, %7, %11; subc.cc.u64 %3, %8, %12;"
      "subc.u64 %4, 0, 0;"
      : "=&l"(less.limb[0]), "=&l"(less.limb[1]), "=&l"(less.limb[2]), "=&l"(less.limb[3]), "=&l"(borrow)
      : "l"(t.limb[0]), "l"(t.limb[1]), "l"(t.limb[2]), "l"(t.limb[3]), "l"(modulus.limb[0]), "l"(modulus.limb[1]),
        "l"(modulus.limb[2]), "l"(modulus.limb[3]));
  return borrow ? t : less;
}

__global__ void power(Number* values, const uint64_t* exponents, Number modulus) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  uint64_t inverse = 1;
  for (int step = 0; step < 6; ++step) inverse *= 2 - modulus.limb[0] * inverse;
  const Number base = values[i];
  Number result = base;
  for (int bit = 62 - __clzll(exponents[i]); bit >= 0; --bit) {
    result = multiply(result, result, modulus, -inverse);
    if (exponents[i] >> bit & 1) result = multiply(result, base, modulus, -inverse);
  }
  values[i] = result;
}

__global__ void fermat(uint64_t* candidates) {
  const uint64_t n = candidates[threadIdx.x] | 1;
  uint64_t result = 1, base = 2;
  for (uint64_t exponent = n - 1; exponent; exponent /= 2, base = Wide(base) * base % n)
    if (exponent & 1) result = Wide(result) * base % n;
  candidates[threadIdx.x] = result;
}

int main() {
  Rng rng(23);
  Buffer<Number> values(generate<Number>(kCount, [&](size_t) {
    return Number{{rng.u64(), rng.u64(), rng.u64(), rng.u64() >> 4}};
  }));
  Buffer<uint64_t> exponents(generate<uint64_t>(kCount, [&](size_t i) { return rng.u64() >> i % 30; }));
  power<<<kCount / 64, 64>>>(values, exponents,
                             Number{{rng.u64() | 1, rng.u64(), rng.u64(), rng.u64() >> 3 | 1ull << 61}});
  digest("powers", values);
  fermat<<<1, 32>>>(exponents);
  digest("fermat", exponents);
}
