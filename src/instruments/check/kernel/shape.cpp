#include "instruments/check/kernel/shape.h"

#include <algorithm>

namespace wg::check {

Shape Shapes::measure(const Addresses& addresses, u32 lanes, u32 bytes) {
  if (lanes == 0) return {};
  const u64 first = addresses[lowest_bit(lanes)];
  Shape shape;
  i64 least = 0, most = 0;
  u64 previous = first;
  for (const unsigned lane : SetBits(lanes)) {
    const u64 address = addresses[lane];
    least = std::min(least, static_cast<i64>(address - first));
    most = std::max(most, static_cast<i64>(address - first));
    shape.low_bits |= address;
    shape.steps |= u32{address == previous + bytes} << lane;
    shape.repeats |= u32{address == previous} << lane;
    previous = address;
  }
  shape.lowest = first + static_cast<u64>(least);
  shape.spread = static_cast<u64>(most) - static_cast<u64>(least);
  shape.steps &= lanes << 1;
  shape.repeats &= lanes << 1;
  return shape;
}

void Shapes::learn(Known& known, const Addresses& addresses, u32 bytes) {
  const u64 first = addresses[0];
  for (unsigned lane = 0; lane < 32; ++lane) known.offsets[lane] = addresses[lane] - first;
  known.bytes = bytes;
  known.shape = measure(known.offsets, 0xffff'ffff, bytes);
}

}  // namespace wg::check
