// How the addresses of a warp's access lie. Most questions about its lanes are answered from this, for all at once.
#pragma once

#include <array>

#include "support/bits.h"

namespace wg::check {

using Addresses = std::array<u64, 32>;

// What it says of some lanes also holds for fewer of them.
struct Shape {
  // Every address is at most `spread` above `lowest`, modulo 2^64.
  u64 lowest = 0, spread = 0;
  u64 low_bits = 0;  // Every address is a multiple of each power of two that divides this.
  // The lanes that start where the one before them ends, and those that have its address.
  u32 steps = 0, repeats = 0;

  bool is_within(u64 start, u64 last) const { return lowest - start <= last && spread <= last - (lowest - start); }
};

// Nearly every access has its lanes as far apart as some recent one, which is quicker to see than to measure again.
class Shapes {
 public:
  Shape of(const Addresses& addresses, u32 lanes, u32 bytes) {
    if (lanes != 0xffff'ffff) return measure(addresses, lanes, bytes);
    const u64 first = addresses[0];
    Known& known = known_[(addresses[1] + 5 * addresses[31] - 6 * first + bytes) * 0x9e37'79b9'7f4a'7c15 >> 60];
    u64 differences = 0;
#pragma GCC unroll 16
    for (unsigned lane = 0; lane < 32; ++lane) differences |= (addresses[lane] - first) ^ known.offsets[lane];
    if (differences != 0 || known.bytes != bytes) learn(known, addresses, bytes);
    const Shape& shape = known.shape;
    return {shape.lowest + first, shape.spread, shape.low_bits | first, shape.steps, shape.repeats};
  }

 private:
  struct Known {
    Addresses offsets{};  // From lane 0.
    u32 bytes = 0;
    Shape shape;
  };

  static Shape measure(const Addresses& addresses, u32 lanes, u32 bytes);
  static void learn(Known& known, const Addresses& addresses, u32 bytes);

  std::array<Known, 16> known_;
};

}  // namespace wg::check
