// Which lane a shuffle reads.
#pragma once

#include "machine/hooks/meaning.h"
#include "support/bits.h"

namespace wg::sm {

using hooks::Shuffle;

// `limits` holds the last lane of a segment in its low byte, and the bits that name the segment in the next.
// -1 if the source is out of range; the lane then keeps its own value.
constexpr i32 source_lane(Shuffle mode, i32 lane, u32 step, u32 limits) {
  const auto segment = static_cast<i32>((limits >> 8) & 31), distance = static_cast<i32>(step & 31);
  const i32 bound = (lane & segment) | (static_cast<i32>(limits & 31) & ~segment);
  const i32 source = mode == Shuffle::kIndex  ? (lane & segment) | (distance & ~segment)
                     : mode == Shuffle::kUp   ? lane - distance
                     : mode == Shuffle::kDown ? lane + distance
                                              : lane ^ distance;
  return (mode == Shuffle::kUp ? source >= bound : source <= bound) ? source : -1;
}

}  // namespace wg::sm
