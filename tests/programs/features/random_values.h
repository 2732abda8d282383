// Random words that hold finite values of a given element type, with magnitudes near one.
#pragma once
#include "case.h"

enum Element { kBits, kF16, kBf16, kF32, kF64, kE4m3, kE5m2 };

inline uint32_t random_float_bits(Rng& rng, int exponent_bits, int fraction_bits) {
  const uint32_t sign = rng.below(2), exponent = (1 << (exponent_bits - 1)) - 5 + rng.below(8);
  return (sign << exponent_bits | exponent) << fraction_bits | rng.below(1 << fraction_bits);
}

inline std::vector<uint32_t> random_words(Rng& rng, Element element, size_t count) {
  constexpr int kFields[][2] = {{}, {5, 10}, {8, 7}, {8, 23}, {11, 20}, {4, 3}, {5, 2}};
  const int exponent_bits = kFields[element][0], fraction_bits = kFields[element][1];
  return generate<uint32_t>(count, [&](size_t i) {
    if (element == kBits || (element == kF64 && i % 2 == 0)) return rng.u32();
    uint32_t word = 0;
    for (int shift = 0; shift < 32; shift += 1 + exponent_bits + fraction_bits)
      word |= random_float_bits(rng, exponent_bits, fraction_bits) << shift;
    return word;
  });
}
