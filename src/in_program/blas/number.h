// The types of element that cuBLAS takes, and their conversion to and from FP64, in which all arithmetic is done.
#pragma once

#include <array>
#include <complex>
#include <string_view>

#include "support/bits.h"

namespace wg::blas {

using Complex = std::complex<double>;

enum class Number : u8 { kFp64, kFp32, kFp16, kBf16, kE4m3, kE5m2, kInt8, kUint8, kInt32, kInt64 };

struct Type {
  Number number = Number::kFp32;
  bool is_complex = false;

  constexpr Type real() const { return {number}; }
  constexpr u32 parts() const { return is_complex ? 2 : 1; }
  constexpr u32 bytes() const {
    return std::array<u32, 10>{8, 4, 2, 2, 1, 1, 1, 1, 4, 8}[static_cast<size_t>(number)] * parts();
  }
  // Of each part.
  constexpr std::string_view name() const {
    return std::array{
        "f64", "f32", "f16", "bf16", "e4m3", "e5m2", "i8", "u8", "i32", "i64"}[static_cast<size_t>(number)];
  }
  constexpr bool operator==(const Type&) const = default;
};

// Exact.
void widen(Number number, const u8* from, double* to, u64 count);
// Rounds to nearest even. FP8 and 8-bit integers saturate, and wider integers wrap round.
void narrow(Number number, const double* from, u8* to, u64 count);

// A real factor scales each part alone, so that an infinity makes no NaN out of a zero that is only implied.
inline Complex times(Complex a, Complex b) {
  if (a.imag() == 0) return b.imag() == 0 ? Complex(a.real() * b.real()) : a.real() * b;
  if (b.imag() == 0) return a * b.real();
  return {a.real() * b.real() - a.imag() * b.imag(), a.real() * b.imag() + a.imag() * b.real()};
}
inline Complex over(Complex a, Complex b) {
  if (b.imag() != 0) return a / b;
  return a.imag() == 0 ? Complex(a.real() / b.real()) : a / b.real();
}
// The size by which BLAS picks pivots and extremes.
inline double taxicab(Complex value) { return std::abs(value.real()) + std::abs(value.imag()); }

}  // namespace wg::blas
