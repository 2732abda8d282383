// A gang is a few neighbouring blocks that are held and stepped as one, so that a dispatch serves more warps. Its
// plane has the thread as x and the block as y, so blockIdx.x and what follows from it are still formulas.
#pragma once

#include <span>

#include "machine/sm/op.h"

namespace wg::sm {

struct Launch;

// Whether a kernel's blocks have nothing of their own but their index, and would keep their formulas in a gang.
bool suits_gangs(std::span<const Op> kernel);

// How many blocks make a gang in a launch that nothing follows closely. It is 1 where they must run alone.
u32 choose_gang(const Launch& launch);

}  // namespace wg::sm
