#include "command/compare/fingerprint.h"

#include <cmath>

namespace wg::compare {

Fingerprint Fingerprint::power(u64 exponent) const {
  Fingerprint result(1);
  for (Fingerprint square = *this; exponent != 0; exponent /= 2, square = square * square) {
    if (exponent % 2 != 0) result = result * square;
  }
  return result;
}

Fingerprint Fingerprint::of(double value) {
  if (!std::isfinite(value)) return opaque(std::isnan(value) ? 1 : value > 0 ? 2 : 3, {});
  constexpr int kDigits = 53;
  int exponent = 0;
  const Fingerprint digits(static_cast<u64>(std::ldexp(std::frexp(std::abs(value), &exponent), kDigits)));
  exponent -= kDigits;
  const Fingerprint size =
      digits * Fingerprint(exponent < 0 ? (kPrime + 1) / 2 : 2).power(static_cast<u64>(std::abs(exponent)));
  return value < 0 ? -size : size;
}

}  // namespace wg::compare
