#include <gtest/gtest.h>

#include <cfenv>
#include <random>

#include "machine/sm/math/conversions.h"

namespace wg::sm {
namespace {

TEST(Formats, NarrowingAgreesWithTheHostInEveryRounding) {
  std::mt19937_64 random(3);
  for (const auto& [rounding, host] : {std::pair{Rounding::kNearest, FE_TONEAREST},
                                       {Rounding::kDown, FE_DOWNWARD},
                                       {Rounding::kUp, FE_UPWARD},
                                       {Rounding::kZero, FE_TOWARDZERO}}) {
    for (int i = 0; i < 100'000; ++i) {
      // Exponents from below the subnormals to above the largest float, and many ties.
      const u64 bits = (random() & kFp64.sign()) | ((863 + random() % 300) << 52) |
                       (random() & low_mask(52) & ~low_mask(random() % 32));
      const volatile double wide = as_double(bits);
      std::fesetround(host);
      const volatile auto expected = static_cast<float>(wide);
      std::fesetround(FE_TONEAREST);
      ASSERT_EQ(convert(kFp32, kFp64, bits, rounding), bits_of(expected)) << std::hex << bits;
    }
  }
}

TEST(Formats, EveryNarrowValueSurvivesWidening) {
  for (const Format format : {kFp16, kBf16, kE5m2, kE4m3, kE3m2, kE2m3, kE2m1}) {
    for (u64 bits = 0; bits <= low_mask(format.width()); ++bits) {
      ASSERT_EQ(narrow(format, widen(format, bits)), format.is_nan(bits) ? format.nan() : bits);
    }
  }
}

}  // namespace
}  // namespace wg::sm
