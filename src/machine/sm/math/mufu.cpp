// Each function reduces its argument to a place in a table of quadratics, evaluates that in fixed point, and
// truncates. tools/mufu/fit.py fits the tables and credits the design.
#include "machine/sm/math/mufu.h"

#include <array>
#include <span>

#include "machine/sm/math/formats.h"

namespace wg::sm::mufu {
namespace {

#include "machine/sm/math/mufu_tables.inc"

constexpr int kFractionBits = 41;
constexpr u32 kSign = kFp32.sign(), kNan = kFp32.nan(), kInfinity = kFp32.infinity(), kOne = kFp32.one();
constexpr u32 kMantissa = 0x7f'ffff;

// k * k / 2^19, without the partial products that weigh less than that. The low two bits of k never count.
const std::array<u16, 1 << 15> kSquares = []() noexcept {
  std::array<u16, 1 << 15> squares{};
  for (u32 k = 0; k < (1U << kPositionBits); k += 4) {
    u32 sum = ((k >> 9) * (k >> 9)) >> 1;
    for (unsigned low = 2; low < 9; ++low) sum += ((k >> low) & 1) * (k >> (18 - low));
    squares[k / 4] = static_cast<u16>(sum);
  }
  return squares;
}();

u64 interpolate(std::span<const Segment> table, u32 place) {
  const Segment& segment = table[place >> kPositionBits];
  const u32 k = place & low_mask(kPositionBits);
  return static_cast<u64>(segment.c0 + i64{segment.c1} * k + i64{segment.c2} * kSquares[k / 4]);
}

constexpr int exponent_of(u32 x) { return static_cast<int>(field(x, 30, 23)) - 127; }
constexpr bool is_zero(u32 x) { return (x & kInfinity) == 0; }
constexpr bool is_special(u32 x) { return (x & kInfinity) == kInfinity; }

// sum * 2^(scale - 41), cut to 24 bits. The sum is below 2^53, so a double holds it exactly.
u32 truncated(u64 sum, int scale = 0) {
  if (sum == 0) return 0;
  const i64 rebias = i64{scale - kFractionBits + 127 - 1023} * (i64{1} << 23);
  const i64 bits = static_cast<i64>(bits_of(static_cast<double>(static_cast<i64>(sum))) >> 29) + rebias;
  return bits <= kMantissa ? 0 : static_cast<u32>(std::min<i64>(bits, kInfinity));
}

constexpr u64 kUnity = u64{1} << kFractionBits;

// A mantissa of 1 is answered without the table.
u64 reciprocal_of(u32 mantissa) { return mantissa == 0 ? kUnity : interpolate(kReciprocal, mantissa << 1); }

u64 over_two_binades(std::span<const Segment> table, u32 mantissa, int exponent) {
  const u32 place = mantissa | (static_cast<u32>(exponent & 1) << 23);
  return place == 0 ? kUnity : interpolate(table, place);
}

// |x| in fixed point with `fraction` bits, truncated, modulo 2^32.
constexpr u32 to_fixed(u32 x, int fraction) {
  const int shift = exponent_of(x) - 23 + fraction;
  const u32 significand = (x & kMantissa) | (kMantissa + 1);
  return shift >= 32 || shift <= -32 ? 0 : shift >= 0 ? significand << shift : significand >> -shift;
}

// The table holds a quarter wave. The second and fourth quarters read it backwards, in one's complement.
u32 wave(u32 phase, u32 sign) {
  const u64 sum = interpolate(kSine, (bit(phase, 23) ? ~phase : phase) & kMantissa);
  return truncated(sum & ~low_mask(kFractionBits - 37)) | (bit(phase, 24) ? sign ^ kSign : sign);
}

// The same units serve doubles, with 20 bits of mantissa.
constexpr u32 kHighInfinity = 0x7ff0'0000, kHighMantissa = 0xf'ffff;
constexpr int exponent_of_high(u32 high) { return static_cast<int>(field(high, 30, 20)) - 1023; }

u32 truncated_high(u64 sum, int scale) {
  const i64 bits = i64{truncated(sum) >> 3} + i64{scale + 1023 - 127} * (i64{1} << 20);
  return bits <= kHighMantissa ? 0 : static_cast<u32>(bits);
}

}  // namespace

std::span<const Segment> reciprocal_table() { return kReciprocal; }
std::span<const Segment> inverse_root_table() { return kInverseRoot; }
std::span<const Segment> root_table() { return kRoot; }
std::span<const Segment> exp2_table() { return kPower; }
std::span<const Segment> log2_table() { return kLogarithm; }
std::span<const Segment> sine_table() { return kSine; }

u32 reciprocal(u32 x) {
  if (is_special(x)) return kFp32.is_nan(x) ? kNan : x & kSign;
  return (x & kSign) | (is_zero(x) ? kInfinity : truncated(reciprocal_of(x & kMantissa), -exponent_of(x)));
}

u32 inverse_root(u32 x) {
  if (is_zero(x)) return (x & kSign) | kInfinity;
  if (x >= kInfinity) return x == kInfinity ? 0 : kNan;
  return truncated(over_two_binades(kInverseRoot, x & kMantissa, exponent_of(x)), -(exponent_of(x) >> 1));
}

u32 root(u32 x) {
  if (is_zero(x)) return x & kSign;
  if (x >= kInfinity) return x == kInfinity ? x : kNan;
  return truncated(over_two_binades(kRoot, x & kMantissa, exponent_of(x)), exponent_of(x) >> 1);
}

// A negative argument with a fraction is negated in one's complement.
u32 exp2(u32 x) {
  if (kFp32.is_nan(x)) return kNan;
  if (exponent_of(x) >= 7) return (x & kSign) != 0 ? 0 : kInfinity;
  u32 fixed = to_fixed(x, 23);
  if ((x & kSign) != 0) fixed = (fixed & kMantissa) == 0 ? 0 - fixed : ~fixed;
  return truncated(interpolate(kPower, fixed & kMantissa), static_cast<i32>(fixed) >> 23);
}

// The exponent and the table's 36 fraction bits are added, and a negative sum is negated in one's complement.
u32 log2(u32 x) {
  if (is_zero(x)) return kSign | kInfinity;
  if (x >= kInfinity) return x == kInfinity ? x : kNan;
  if (x == kOne) return 0;
  const i64 sum = exponent_of(x) * static_cast<i64>(kUnity) + static_cast<i64>(interpolate(kLogarithm, x & kMantissa));
  return (sum < 0 ? kSign : 0) | truncated(static_cast<u64>(sum < 0 ? ~sum : sum) & ~low_mask(kFractionBits - 36));
}

u32 sine(u32 x) { return is_special(x) ? kNan : wave(to_fixed(x, 25), x & kSign); }

u32 cosine(u32 x) { return is_special(x) ? kNan : wave(to_fixed(x, 25) + (1U << 23), 0); }

// Each binade from 2^-8 to 2^2 has its own segments, and reads only the top bits of the mantissa.
u32 tanh(u32 x) {
  constexpr std::array<u8, 11> kBits{17, 17, 17, 18, 18, 19, 19, 19, 20, 21, 20};
  constexpr std::array<u8, 11> kFirstSegment{0, 1, 2, 3, 5, 7, 11, 15, 19, 27, 43};
  const int exponent = exponent_of(x);
  if (kFp32.is_nan(x)) return kNan;
  if (exponent < -8) return x;
  if (exponent > 2) return (x & kSign) | kOne;
  const auto binade = static_cast<size_t>(i64{exponent} + 8);
  const u32 place = (u32{kFirstSegment[binade]} << kPositionBits) + ((x & kMantissa) >> (23 - kBits[binade]));
  return (x & kSign) | truncated(interpolate(kTanh, place), std::min(exponent, 0));
}

u32 reciprocal_high(u32 high) {
  const u32 sign = high & kSign, size = high & ~kSign;
  if (size >= kHighInfinity) return size == kHighInfinity ? sign : kNan;
  if (size <= kHighMantissa) return sign | kHighInfinity;
  return sign | truncated_high(reciprocal_of((high & kHighMantissa) << 3), -exponent_of_high(high));
}

u32 inverse_root_high(u32 high) {
  if ((high & kHighInfinity) == 0) return (high & kSign) | kHighInfinity;
  if (high >= kHighInfinity) return high == kHighInfinity ? 0 : kNan;
  const int exponent = exponent_of_high(high);
  return truncated_high(over_two_binades(kInverseRoot, (high & kHighMantissa) << 3, exponent), -(exponent >> 1));
}

}  // namespace wg::sm::mufu
