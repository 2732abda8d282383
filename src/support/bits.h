// Fixed-width types and bit tools.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace wg {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i8 = std::int8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;
__extension__ using u128 = unsigned __int128;
__extension__ using i128 = __int128;

constexpr u64 kKiB = 1024;
constexpr u64 kMiB = 1024 * kKiB;
constexpr u64 kGiB = 1024 * kMiB;

constexpr u64 low_mask(unsigned count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

// Bits high:low of a value, both ends included, as NVIDIA's manuals number them.
constexpr u64 field(u64 value, unsigned high, unsigned low) { return (value >> low) & low_mask(high - low + 1); }

constexpr bool bit(u64 value, unsigned index) { return ((value >> index) & 1) != 0; }

constexpr i64 sign_extend(u64 value, unsigned width) { return static_cast<i64>(value << (64 - width)) >> (64 - width); }

constexpr u64 join(u32 low, u32 high) { return (u64{high} << 32) | low; }
constexpr u32 low_word(u64 value) { return static_cast<u32>(value); }
constexpr u32 high_word(u64 value) { return static_cast<u32>(value >> 32); }

constexpr u64 divide_up(u64 value, u64 unit) { return value / unit + (value % unit != 0 ? 1 : 0); }
constexpr u64 round_up(u64 value, u64 unit) { return divide_up(value, unit) * unit; }
constexpr u64 round_down(u64 value, u64 unit) { return value / unit * unit; }

constexpr unsigned lowest_bit(u32 mask) { return static_cast<unsigned>(std::countr_zero(mask)); }
constexpr unsigned count_bits(u32 mask) { return static_cast<unsigned>(std::popcount(mask)); }

// The positions of a mask's set bits, lowest first: `for (unsigned lane : SetBits(mask))`.
class SetBits {
 public:
  constexpr explicit SetBits(u32 mask) : rest_(mask) {}
  constexpr SetBits begin() const { return *this; }
  static constexpr SetBits end() { return SetBits(0); }
  constexpr unsigned operator*() const { return lowest_bit(rest_); }
  constexpr void operator++() { rest_ &= rest_ - 1; }
  constexpr bool operator==(const SetBits&) const = default;

 private:
  u32 rest_;
};

template <class T>
T load(const void* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(void* to, const T& value) {
  std::memcpy(to, &value, sizeof value);
}

// SplitMix64's finaliser (Steele, Lea and Flood): every input bit reaches every output bit.
constexpr u64 scramble(u64 value) {
  value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9;
  value = (value ^ (value >> 27)) * 0x94d049bb133111eb;
  return value ^ (value >> 31);
}

inline u64 address_of(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

template <class T = void>
T* pointer_to(u64 address) {
  return reinterpret_cast<T*>(address);  // NOLINT(performance-no-int-to-ptr): device addresses are integers.
}

// Extents and positions of grids, clusters and blocks.
struct Dim3 {
  u32 x = 1, y = 1, z = 1;

  constexpr u64 count() const { return u64{x} * y * z; }
  // The position of the index-th element, with x varying fastest.
  constexpr Dim3 position(u64 index) const {
    if (index < x) return {static_cast<u32>(index), 0, 0};
    return {static_cast<u32>(index % x), static_cast<u32>(index / x % y), static_cast<u32>(index / x / y)};
  }
  constexpr bool operator==(const Dim3&) const = default;
};

}  // namespace wg
