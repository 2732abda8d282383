// Floating-point formats, and exact conversions between them in integer arithmetic.
#pragma once

#include <algorithm>
#include <bit>
#include <limits>

#include "support/bits.h"

namespace wg::sm {

enum class Rounding : u8 { kNearest, kDown, kUp, kZero, kNearestAway };

struct Format {
  enum class Specials : u8 {
    kIeee,
    kOneNan,  // All ones is NaN, and there is no infinity.
    kNone,
  };

  u8 exponent_bits = 0, fraction_bits = 0;
  Specials specials = Specials::kIeee;

  constexpr unsigned width() const { return 1U + exponent_bits + fraction_bits; }
  constexpr int min_exponent() const { return 2 - (1 << (exponent_bits - 1)); }
  constexpr u64 sign() const { return u64{1} << (width() - 1); }
  // All ones, which is the NaN that the card makes in every format but FP64.
  constexpr u64 nan() const { return sign() - 1; }
  constexpr u64 infinity() const { return low_mask(exponent_bits) << fraction_bits; }
  constexpr u64 largest() const {
    return specials == Specials::kIeee ? infinity() - 1 : specials == Specials::kOneNan ? nan() - 1 : nan();
  }
  constexpr u64 one() const { return low_mask(exponent_bits - 1U) << fraction_bits; }

  constexpr u64 magnitude(u64 bits) const { return bits & nan(); }
  constexpr bool is_negative(u64 bits) const { return (bits & sign()) != 0; }
  constexpr bool is_nan(u64 bits) const {
    return magnitude(bits) > (specials == Specials::kIeee ? infinity() : largest());
  }
  constexpr bool is_finite(u64 bits) const { return magnitude(bits) <= largest(); }
  constexpr u64 flushed(u64 bits) const { return (bits & infinity()) == 0 ? bits & sign() : bits; }
  // A subnormal number has the exponent of the smallest normal one.
  constexpr int exponent(u64 bits) const {
    return std::max(static_cast<int>(magnitude(bits) >> fraction_bits), 1) + min_exponent() - 1;
  }
  constexpr u64 significand(u64 bits) const {
    return (bits & low_mask(fraction_bits)) | (u64{(bits & infinity()) != 0} << fraction_bits);
  }
  // Clamps to [0, 1]. NaN and -0 become +0.
  constexpr u64 saturated(u64 bits) const { return is_nan(bits) || is_negative(bits) ? 0 : std::min(bits, one()); }
  constexpr bool operator==(const Format&) const = default;
};

constexpr Format kFp64{11, 52}, kFp32{8, 23}, kTf32{8, 10}, kBf16{8, 7}, kFp16{5, 10}, kE5m2{5, 2};
constexpr Format kE4m3{4, 3, Format::Specials::kOneNan};
constexpr Format kE3m2{3, 2, Format::Specials::kNone}, kE2m3{2, 3, Format::Specials::kNone};
constexpr Format kE2m1{2, 1, Format::Specials::kNone};

constexpr float as_float(u32 bits) { return std::bit_cast<float>(bits); }
constexpr double as_double(u64 bits) { return std::bit_cast<double>(bits); }
constexpr u32 bits_of(float value) { return std::bit_cast<u32>(value); }
constexpr u64 bits_of(double value) { return std::bit_cast<u64>(value); }
constexpr double power_of_two(int exponent) { return as_double(static_cast<u64>(exponent + 1023) << 52); }

// magnitude / 2^shift, rounded to a whole number.
constexpr u64 shift_rounding(u64 magnitude, unsigned shift, bool negative, Rounding rounding) {
  const u64 kept = shift >= 64 ? 0 : magnitude >> shift, dropped = magnitude & low_mask(shift);
  if (dropped == 0) return kept;
  if (rounding != Rounding::kNearest && rounding != Rounding::kNearestAway) {
    return kept + u64{rounding == (negative ? Rounding::kDown : Rounding::kUp)};
  }
  if (shift > 64) return 0;
  const u64 half = u64{1} << (shift - 1);
  return kept + u64{dropped > half || (dropped == half && (bit(kept, 0) || rounding == Rounding::kNearestAway))};
}

// Rounds magnitude * 2^exponent to a format. One with no infinity saturates.
constexpr u64 encode(Format format, bool negative, u64 magnitude, int exponent, Rounding rounding) {
  const u64 sign = negative ? format.sign() : 0;
  if (magnitude == 0) return sign;
  const int scale = std::max(exponent + 63 - std::countl_zero(magnitude), format.min_exponent());
  const int excess = scale - format.fraction_bits - exponent;
  const u64 significand =
      excess <= 0 ? magnitude << -excess : shift_rounding(magnitude, static_cast<unsigned>(excess), negative, rounding);
  // The hidden bit, and any carry out of the rounding, add themselves to the exponent field.
  const u64 bits = (static_cast<u64>(scale - format.min_exponent()) << format.fraction_bits) + significand;
  if (bits <= format.largest()) return sign | bits;
  const bool stays_finite = format.specials != Format::Specials::kIeee || rounding == Rounding::kZero ||
                            rounding == (negative ? Rounding::kUp : Rounding::kDown);
  return sign | (stays_finite ? format.largest() : format.infinity());
}

// NaN becomes `to.nan()`.
constexpr u64 convert(Format to, Format from, u64 bits, Rounding rounding = Rounding::kNearest) {
  if (from.is_nan(bits)) return to.specials == Format::Specials::kNone ? to.largest() : to.nan();
  if (!from.is_finite(bits)) {
    return (from.is_negative(bits) ? to.sign() : 0) | (to.largest() + u64{to.specials == Format::Specials::kIeee});
  }
  return encode(to, from.is_negative(bits), from.significand(bits), from.exponent(bits) - from.fraction_bits, rounding);
}

// Exact, for formats narrower than FP64.
constexpr double widen(Format format, u64 bits) {
  const double size = format.is_finite(bits) ? static_cast<double>(static_cast<i64>(format.significand(bits))) *
                                                   power_of_two(format.exponent(bits) - format.fraction_bits)
                      : format.is_nan(bits) ? std::numeric_limits<double>::quiet_NaN()
                                            : std::numeric_limits<double>::infinity();
  return as_double(bits_of(size) | (u64{format.is_negative(bits)} << 63));
}

constexpr u64 narrow(Format format, double value, Rounding rounding = Rounding::kNearest) {
  return convert(format, kFp64, bits_of(value), rounding);
}

// Gives a zero for what would be subnormal after rounding with an unbounded exponent.
constexpr u64 narrow_flushed(Format format, double value, Rounding rounding = Rounding::kNearest) {
  const u64 bits = format.flushed(narrow(format, value, rounding)), smallest = u64{1} << format.fraction_bits;
  const bool too_small =
      format.magnitude(bits) == smallest && format.magnitude(narrow(format, 2 * value, rounding)) < 2 * smallest;
  return too_small ? bits & format.sign() : bits;
}

// Minimum or maximum, with -0 below +0. A NaN loses to a number unless it is asked to win.
constexpr u64 extreme(Format format, u64 a, u64 b, bool minimum, bool nan_wins) {
  if (format.is_nan(a) || format.is_nan(b)) {
    return nan_wins || (format.is_nan(a) && format.is_nan(b)) ? format.nan() : format.is_nan(a) ? b : a;
  }
  const auto rank = [&](u64 bits) {
    return static_cast<i64>(format.is_negative(bits) ? ~format.magnitude(bits) : format.magnitude(bits));
  };
  return (rank(a) < rank(b)) == minimum ? a : b;
}

static_assert(narrow(kFp16, 65520.0) == 0x7c00 && narrow(kFp16, 65520.0, Rounding::kZero) == 0x7bff);
static_assert(narrow(kE4m3, 1e6) == 0x7e && widen(kE4m3, 0x7e) == 448);

}  // namespace wg::sm
