// Random words that hold finite values of a given element type, with magnitudes near one unless the type is tiny.
#pragma once
#include "case.h"

enum Element { kBits, kF16, kBf16, kF32, kF64, kE4m3, kE5m2, kTinyF16, kTinyBf16, kTinyTf32, kTinyF16Sum, kTinyF32Sum };

inline uint32_t random_float_bits(Rng& rng, int exponent_bits, int fraction_bits) {
  const uint32_t sign = rng.below(2), exponent = (1 << (exponent_bits - 1)) - 5 + rng.below(8);
  return (sign << exponent_bits | exponent) << fraction_bits | rng.below(1 << fraction_bits);
}

// Products at even depths add up to a point where the least subnormal sums round. Those at odd depths are so much
// smaller that they tip it only if the tensor core keeps them.
inline uint32_t tiny_word(Rng& rng, Element element, size_t index) {
  const auto one_of = [&](std::initializer_list<uint32_t> sizes) {
    const uint32_t size = sizes.begin()[rng.below(sizes.size())];
    return size | rng.below(2) << 15;
  };
  const auto power = [](int exponent) { return uint32_t(127 + exponent) << 7; };
  const auto large = [&] { return one_of({0, 0, 0, power(-75), power(-74), power(-74), power(-73), power(-66)}); };
  const auto small = [&] { return one_of({0, 0, power(-80), power(-79), power(-79) | 0x40, power(-78), power(-77)}); };
  if (element == kTinyTf32) return (index % 2 == 0 ? large() : small()) << 16;
  if (element == kTinyF32Sum) return rng.below(4) == 0 ? rng.u32() & 0x80000003 : 0;
  if (element == kTinyF16Sum) return rng.below(4) == 0 ? rng.u32() & 0x80038003 : 0;
  const uint32_t low = element == kTinyBf16 ? large() : one_of({0, 0, 0x0800, 0x0c00, 0x0c00, 0x1000, 0x1400});
  const uint32_t high = element == kTinyBf16 ? small() : one_of({0, 0, 1, 1, 2, 3, 4, 8});
  return low | high << 16;
}

inline std::vector<uint32_t> random_words(Rng& rng, Element element, size_t count) {
  if (element >= kTinyF16) return generate<uint32_t>(count, [&](size_t i) { return tiny_word(rng, element, i); });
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
