// The dispatch loop.
#pragma once

#include "machine/hooks/timing.h"
#include "machine/sm/block.h"

namespace wg::sm {

// Runs one team of a block's warps until none can go on or the quantum is spent. Returns the dispatches made, and
// leaves the last instruction in `last_pc`. Throws Fault.
u32 run_team(Block& block, u32 number, hooks::Work& work, u32& last_pc);

}  // namespace wg::sm
