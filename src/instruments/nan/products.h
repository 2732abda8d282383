// Follows marks through mma and wgmma. Each result depends on a row of A, a column of B and its own addend.
#pragma once

#include "instruments/nan/memories.h"

namespace wg::nan {

// Each element has its addend as its one operand, unless that is zero.
Form product_form(const sass::Instruction& instruction, const hooks::Effects& effects);

// After the instruction.
void follow_product(const Step& step, Memories& memories);

}  // namespace wg::nan
