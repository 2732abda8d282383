// Which registers a lane may still read from each instruction on. While part of a warp waits, an instruction that
// writes no register that those lanes need can run as if the warp were whole: with no blending, and with formulas.
#pragma once

#include <span>

#include "machine/sm/op.h"

namespace wg::sm {

// Sets `Op::live` throughout a function. Wherever control might leave it, every register counts as live.
void mark_live_registers(std::span<Op> function);

}  // namespace wg::sm
