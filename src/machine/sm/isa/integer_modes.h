// What the modifiers of the integer instructions chose. Their handlers and their shortcuts both read these.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

// A negated source arrives with its bits flipped. The 1 that completes it takes part in the carry, so -0 carries.
struct Addition {
  u32 negations = 0;
  u32 shift = 0;
  u32 shifted_flip = 0;  // LEA negates after it shifts.
  bool sign_extends = false;
  bool high_only = false;
  bool is_signed = false;  // For a wide product.
};

struct IntegerComparison {
  u8 relations = 0;
  Join join = Join::kAnd;
  u32 bias = 0;  // Flipping the top bit lets a signed comparison order unsigned words.
  bool wide = false, extended = false;
};

struct Shift {
  u32 count_mask, count_limit;
  bool is_signed, high, left;
};

}  // namespace wg::sm
