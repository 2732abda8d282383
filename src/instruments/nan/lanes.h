// Follows marks through the instructions that stay within a warp's registers.
#pragma once

#include "instruments/nan/step.h"

namespace wg::nan {

// After the instruction. It is the only one of these that a warp with no marks needs.
void follow_arithmetic(const Step& step);

// These come before it.
void follow_test(const Step& step);
void follow_bits(const Step& step);
void follow_shuffle(const Step& step);
void follow_transposition(const Step& step);

// After it.
void follow_reduction(const Step& step);

}  // namespace wg::nan
