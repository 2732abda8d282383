// The conversion instructions, for one lane and any pair of types.
#pragma once

#include "machine/sm/math/formats.h"

namespace wg::sm {

struct IntegerType {
  u8 bits = 32;
  bool is_signed = true;

  constexpr i128 lowest() const { return is_signed ? -(i128{1} << (bits - 1)) : 0; }
  constexpr i128 highest() const { return (i128{1} << (bits - (is_signed ? 1 : 0))) - 1; }
  constexpr i128 value(u64 word) const {
    return is_signed ? i128{sign_extend(word, bits)} : i128{word & low_mask(bits)};
  }
  constexpr i128 clamped(i128 number) const { return std::clamp(number, lowest(), highest()); }
};

struct Conversion {
  Format from = kFp32, to = kFp32;
  IntegerType integer;
  Rounding rounding = Rounding::kNearest;
  u8 source_shift = 0;  // Selects a half or byte of the source register.
  bool flushes = false, nan_to_zero = false, saturates = false, relu = false, stays_finite = false;
  bool absolute = false, negated = false;  // A NaN keeps its sign through both.

  constexpr u64 source(u64 word) const {
    u64 bits = (word >> source_shift) & low_mask(from.width());
    if ((absolute || negated) && !from.is_nan(bits))
      bits = (absolute ? from.magnitude(bits) : bits) ^ (negated ? from.sign() : 0);
    return flushes && from == kFp32 ? from.flushed(bits) : bits;
  }
};

// A conversion to or from FP64 keeps what it can of a NaN's payload.
constexpr u64 float_to_float(u64 word, Conversion mode) {
  const u64 bits = mode.source(word);
  if (mode.from.is_nan(bits) && (mode.from == kFp64 || mode.to == kFp64)) {
    const u64 payload = (bits << (64 - mode.from.fraction_bits)) >> (64 - mode.to.fraction_bits);
    return (mode.from.is_negative(bits) ? mode.to.sign() : 0) | mode.to.infinity() | payload |
           (u64{1} << (mode.to.fraction_bits - 1));
  }
  if (mode.flushes && mode.from == kFp64 && mode.to == kFp32)
    return narrow_flushed(kFp32, as_double(bits), mode.rounding);
  const u64 result = convert(mode.to, mode.from, bits, mode.rounding);
  return mode.flushes && mode.to == kFp32 ? mode.to.flushed(result) : result;
}

// One element of F2FP, whose results may clamp.
constexpr u64 float_to_packed(u64 bits, Conversion mode) {
  const Format to = mode.to;
  const u64 result = convert(to, mode.from, bits, mode.rounding);
  if (mode.from.is_nan(bits)) return result;
  if (mode.relu && to.is_negative(result)) return 0;
  return mode.stays_finite && !to.is_finite(result) ? result - 1 : result;
}

// UE8M0, the scale of a block, is an FP32 exponent alone: 0 stands for 2^-127, and 0xff is NaN.
constexpr u32 float_to_scale(u32 bits, Conversion mode) {
  if (kFp32.is_nan(bits)) return 0xff;
  const u32 size = low_word(kFp32.magnitude(bits));
  const bool rounds_up = mode.rounding == Rounding::kUp && size > 0x0040'0000 && (size & 0x007f'ffff) != 0;
  return std::min((size >> 23) + u32{rounds_up}, mode.stays_finite ? 0xfeU : 0xffU);
}

constexpr u32 scale_to_bf16(u32 scale) { return scale == 0xff ? 0x7fff : scale == 0 ? 0x0040 : scale << 7; }

constexpr u64 round_to_whole(u64 word, Conversion mode) {
  const Format format = mode.from;
  const u64 bits = mode.source(word);
  if (format.is_nan(bits)) return format == kFp64 ? bits | (u64{1} << 51) : format.nan();
  const int fraction = format.fraction_bits - format.exponent(bits);
  if (fraction <= 0) return bits;
  const bool negative = format.is_negative(bits);
  const u64 whole = shift_rounding(format.significand(bits), static_cast<unsigned>(fraction), negative, mode.rounding);
  return encode(format, negative, whole, 0, mode.rounding);
}

// Out of range saturates. NaN gives 0 with .NTZ, and otherwise the type's top bit.
constexpr u64 float_to_integer(u64 word, Conversion mode) {
  const Format format = mode.from;
  const u64 bits = mode.source(word);
  if (format.is_nan(bits)) {
    return mode.nan_to_zero ? 0 : static_cast<u64>(mode.integer.value(u64{1} << (mode.integer.bits - 1)));
  }
  const bool negative = format.is_negative(bits);
  const int fraction = format.is_finite(bits) ? std::max(format.fraction_bits - format.exponent(bits), -65) : -65;
  const i128 size = fraction <= 0 ? i128{format.significand(bits)} << -fraction
                                  : shift_rounding(format.significand(bits), static_cast<unsigned>(fraction), negative,
                                                   mode.rounding);
  return static_cast<u64>(mode.integer.clamped(negative ? -size : size));
}

constexpr u64 integer_to_float(u64 word, Conversion mode) {
  const i128 value = mode.integer.value(word >> mode.source_shift);
  return encode(mode.to, value < 0, static_cast<u64>(value < 0 ? -value : value), 0, mode.rounding);
}

}  // namespace wg::sm
