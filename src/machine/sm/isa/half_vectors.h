// Vector forms of the common cases of FP16 and BF16 arithmetic, which serve as shortcuts.
#pragma once

#include "machine/sm/isa/half_mode.h"

namespace wg::sm {

enum class HalfOperator : u8 { kAdd, kAddToFloat, kMultiply, kMultiplyAdd };

// Null for a mode that has no vector form.
Handler half_vector_handler(HalfOperator operation, const HalfMode& mode);
// Writes its mode, which is a word.
Handler fill_handler();

}  // namespace wg::sm
