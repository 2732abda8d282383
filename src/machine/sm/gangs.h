// A gang is a few neighbouring blocks that are held and stepped as one, so that a dispatch serves more warps. The
// block is a term of each formula, so blockIdx.x and what follows from it still have one. Each block has its own part
// of the shared memory, and passes barriers on its own.
#pragma once

#include <span>

#include "machine/sm/op.h"

namespace wg::sm {

struct Launch;

// Whether a kernel's blocks have nothing of their own but those, and would keep their formulas in a gang.
bool suits_gangs(std::span<const Op> kernel);

// How many blocks make a gang in a launch that nothing follows closely. It is 1 where they must run alone.
u32 choose_gang(const Launch& launch);

}  // namespace wg::sm
