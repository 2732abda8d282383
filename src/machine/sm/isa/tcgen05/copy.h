// tcgen05.cp, from shared to tensor memory, and tcgen05.shift.
#pragma once

#include "machine/sm/tensor_memory.h"

namespace wg::sm::tcgen05 {

// In eight columns, each lane but the last of every 32 takes the words of the next.
void shift_down(const TensorMemory& memory, u32 first_column);

}  // namespace wg::sm::tcgen05
