// The arithmetic of the tensor cores, for one warp's tile: D = A * B + C.
#pragma once

#include <array>
#include <cmath>

#include "machine/sm/isa/modes.h"

namespace wg::sm {

// The elements of A or B.
struct ElementType {
  u8 bits = 16;  // Of the slot that holds one.
  bool is_signed = false;
  std::optional<Format> format = std::nullopt;  // Integers have none.

  unsigned per_word() const { return 32U / bits; }
};

struct Accumulation {
  enum class Kind : u8 { kFloat, kInteger, kSaturatingInteger, kAndCount, kXorCount };

  Kind kind = Kind::kFloat;
  bool to_half = false;
  u8 step = 32;               // Products summed before each rounding.
  u8 fraction_bits = 25;      // Kept below the largest exponent of a step.
  u8 result_bits = 23;        // Fraction bits of an FP32 result.
  i16 least_exponent = -133;  // Smaller terms are aligned as if the largest had this exponent.
};

// How one architecture sums products of a type.
Accumulation float_accumulation(u32 sm, const ElementType& type, bool to_half, bool sparse, unsigned depth);

// An exact sum as FP32: it is truncated, but overflows to infinity. A zero is always +0.
inline u32 truncated_sum(double sum) {
  const u64 bits = narrow(kFp32, sum, std::abs(sum) >= 0x1p128 ? Rounding::kNearest : Rounding::kZero);
  return kFp32.magnitude(bits) == 0 ? 0 : low_word(bits);
}

// Sixteen rows by eight columns, with a depth of up to 256.
struct Tile {
  static constexpr unsigned kRows = 16, kColumns = 8, kDepth = 256;

  // An element's value, and the power of two that its exponent stands for; 0 for a zero.
  struct Factor {
    double value, scale;
  };
  static Factor factor(const ElementType& type, u32 bits);

  void set_b(unsigned k, unsigned column, Factor element) {
    b_values[k][column] = element.value;
    b_scales[k][column] = element.scale;
  }

  unsigned rows = kRows;
  unsigned terms = 0;  // In each row of A: the depth, or half of it if A is sparse.
  std::array<std::array<Factor, kDepth>, kRows> a;
  std::array<std::array<u8, kDepth>, kRows> a_depths;  // Where in the depth each term of A lies.
  alignas(64) std::array<std::array<double, kColumns>, kDepth> b_values, b_scales;
  std::array<std::array<u32, kColumns>, kRows> sums;  // C going in, D coming out.
};

// A UE8M0 scale, in the low byte.
constexpr Tile::Factor power_scale(u32 bits) {
  const double power = power_of_two(static_cast<int>(bits & 0xff) - 127);
  return {(bits & 0xff) == 0xff ? std::numeric_limits<double>::quiet_NaN() : power, power};
}

void multiply(Tile& tile, const Accumulation& mode);

}  // namespace wg::sm
