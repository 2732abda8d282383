// Arithmetic without rounding, modulo a prime.
//
// Every float is a fraction, so it has an exact image here. Two values that stand for the same formula over the same
// inputs get the same fingerprint, however it was fused, ordered or rounded; others agree once in 2^63 times.
#pragma once

#include "support/bits.h"

namespace wg::compare {

class Fingerprint {
 public:
  Fingerprint() = default;
  static Fingerprint of(double value);
  // For a function that has no formula here.
  static Fingerprint opaque(u64 name, Fingerprint argument) {
    return Fingerprint(scramble(scramble(name) + argument.value_) % kPrime);
  }

  Fingerprint operator+(Fingerprint other) const { return Fingerprint((value_ + other.value_) % kPrime); }
  Fingerprint operator-() const { return Fingerprint((kPrime - value_) % kPrime); }
  Fingerprint operator*(Fingerprint other) const {
    return Fingerprint(static_cast<u64>(u128{value_} * other.value_ % kPrime));
  }
  // Zero for zero.
  Fingerprint inverse() const { return power(kPrime - 2); }
  bool operator==(const Fingerprint&) const = default;

  // The same for a value and its negation, of which exactly one `is_flipped`.
  u64 unsigned_key() const { return is_flipped() ? kPrime - value_ : value_; }
  bool is_flipped() const { return value_ > kPrime / 2; }

 private:
  static constexpr u64 kPrime = (u64{1} << 63) - 25;

  explicit Fingerprint(u64 value) : value_(value) {}
  Fingerprint power(u64 exponent) const;

  u64 value_ = 0;
};

}  // namespace wg::compare
