#include "in_program/blas/number.h"

#include <cmath>

#include "machine/sm/math/formats.h"

namespace wg::blas {
namespace {

template <class Stored>
void widen_each(const u8* from, double* to, u64 count, auto convert) {
  for (u64 i = 0; i < count; ++i) to[i] = static_cast<double>(convert(load<Stored>(from + i * sizeof(Stored))));
}

template <class Stored>
void narrow_each(const double* from, u8* to, u64 count, auto convert) {
  for (u64 i = 0; i < count; ++i) store(to + i * sizeof(Stored), static_cast<Stored>(convert(from[i])));
}

template <const sm::Format& kFormat>
constexpr auto kWidened = [](u64 bits) { return sm::widen(kFormat, bits); };

template <const sm::Format& kFormat>
constexpr auto kRounded = [](double value) { return sm::narrow(kFormat, value); };

template <const sm::Format& kFormat>
constexpr auto kSaturated = [](double value) {
  constexpr double kLargest = sm::widen(kFormat, kFormat.largest());
  return sm::narrow(kFormat, std::clamp(value, -kLargest, kLargest));
};

i64 whole(double value, double lowest, double highest) {
  return std::isnan(value) ? 0 : std::llrint(std::clamp(value, lowest, highest));
}

}  // namespace

[[gnu::flatten]] void widen(Number number, const u8* from, double* to, u64 count) {
  constexpr std::identity kSame;
  switch (number) {
    case Number::kFp64: return widen_each<double>(from, to, count, kSame);
    case Number::kFp32: return widen_each<float>(from, to, count, kSame);
    case Number::kFp16: return widen_each<u16>(from, to, count, kWidened<sm::kFp16>);
    case Number::kBf16: return widen_each<u16>(from, to, count, [](u32 bits) { return sm::as_float(bits << 16); });
    case Number::kE4m3: return widen_each<u8>(from, to, count, kWidened<sm::kE4m3>);
    case Number::kE5m2: return widen_each<u8>(from, to, count, kWidened<sm::kE5m2>);
    case Number::kInt8: return widen_each<i8>(from, to, count, kSame);
    case Number::kUint8: return widen_each<u8>(from, to, count, kSame);
    case Number::kInt32: return widen_each<i32>(from, to, count, kSame);
    case Number::kInt64: return widen_each<i64>(from, to, count, kSame);
  }
}

[[gnu::flatten]] void narrow(Number number, const double* from, u8* to, u64 count) {
  constexpr std::identity kSame;
  constexpr auto kWrapped = [](double value) { return whole(value, -0x1p62, 0x1p62); };
  switch (number) {
    case Number::kFp64: return narrow_each<double>(from, to, count, kSame);
    case Number::kFp32: return narrow_each<float>(from, to, count, kSame);
    case Number::kFp16: return narrow_each<u16>(from, to, count, kRounded<sm::kFp16>);
    case Number::kBf16: return narrow_each<u16>(from, to, count, kRounded<sm::kBf16>);
    case Number::kE4m3: return narrow_each<u8>(from, to, count, kSaturated<sm::kE4m3>);
    case Number::kE5m2: return narrow_each<u8>(from, to, count, kSaturated<sm::kE5m2>);
    case Number::kInt8: return narrow_each<i8>(from, to, count, [](double value) { return whole(value, -128, 127); });
    case Number::kUint8: return narrow_each<u8>(from, to, count, [](double value) { return whole(value, 0, 255); });
    case Number::kInt32: return narrow_each<i32>(from, to, count, kWrapped);
    case Number::kInt64: return narrow_each<i64>(from, to, count, kWrapped);
  }
}

}  // namespace wg::blas
