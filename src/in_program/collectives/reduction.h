// The arithmetic of reductions. Each step rounds to the elements' own type, as each hop of NCCL's rings does.
#pragma once

#include <span>
#include <vector>

#include "in_program/collectives/call.h"

namespace wg::collectives {

// What a rank multiplies its input by, as one element; empty if it does not. Floats are averaged so.
std::vector<u8> share_of_average(const Call& call, u32 ranks);
void scale(Element element, std::span<u8> values, const u8* factor);

// Combines `call.count` elements of each input, in their order.
void reduce(const Call& call, std::span<const u8* const> inputs, u8* output);

}  // namespace wg::collectives
