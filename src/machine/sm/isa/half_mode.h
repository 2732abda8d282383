// What the modifiers of an FP16 or BF16 instruction chose.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

// Which halves of a source feed the low and the high result.
enum class Swizzle : u8 { kBoth, kLow, kHigh, kMinusHighAndLow, kWholeFloat };

struct HalfMode {
  bool is_bf16 = false;
  std::array<Swizzle, 3> swizzles{};
  bool flushes = false, saturates = false, relu = false;
  bool zeroes_out_of_bounds = false;
  bool nan_wins = false, xor_sign = false;
  bool gives_one = false;  // A true comparison gives 1.0, not all ones.
  bool both_halves = false;
  u8 relations = 0;
  Join join = Join::kAnd;

  Format format() const { return is_bf16 ? kBf16 : kFp16; }

  u64 element(size_t source, u32 word, unsigned half) const {
    u64 bits = 0;
    switch (swizzles[source]) {
      case Swizzle::kBoth: bits = (word >> (16 * half)) & 0xffff; break;
      case Swizzle::kLow: bits = word & 0xffff; break;
      case Swizzle::kHigh: bits = word >> 16; break;
      case Swizzle::kMinusHighAndLow: bits = half == 0 ? (word >> 16) ^ 0x8000 : word & 0xffff; break;
      case Swizzle::kWholeFloat: bits = convert(format(), kFp32, word, Rounding::kZero); break;
    }
    return flushes ? format().flushed(bits) : bits;
  }
  double value(size_t source, u32 word, unsigned half) const {
    return is_bf16 ? widen(kBf16, element(source, word, half)) : widen(kFp16, element(source, word, half));
  }

  u32 finished(double value) const {
    u64 bits = flushes ? narrow_flushed(format(), value) : is_bf16 ? narrow(kBf16, value) : narrow(kFp16, value);
    if (saturates) bits = format().saturated(bits);
    return relu && format().is_negative(bits) ? 0 : low_word(bits);
  }
};

}  // namespace wg::sm
