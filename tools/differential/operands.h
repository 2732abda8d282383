// Seeded operands that crowd around the edges of each type.
#pragma once

#include <initializer_list>

#include "support/bits.h"

namespace wg::differential {

// Records depend on the order of the draws, so no expression makes two whose order the language leaves open.
class Random {
 public:
  explicit Random(u64 seed) : state_(scramble(seed)) {}

  u64 next() { return scramble(state_ += 0x9e37'79b9'7f4a'7c15); }
  u64 below(u64 bound) { return next() % bound; }
  bool one_in(u64 count) { return below(count) == 0; }
  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(choices.size())];
  }

 private:
  u64 state_;
};

// One edge value would hide all the other terms of a matrix product, so matrices get few or none.
enum class Spread : u8 { kEdges, kModerate, kWide, kTiny, kRareEdges, kWhole };

// Types are the lower-case letters of pattern.h, with z and Z for metadata and i for a choice among addresses.
unsigned bytes_of(char type);
u64 draw(Random& random, char type, Spread spread);
// A value equal, opposite or next to `value`, for comparisons that tie and sums that cancel.
u64 draw_near(Random& random, char type, u64 value);

}  // namespace wg::differential
