// Matrix multiplication by four warps.
#pragma once

#include "machine/sm/group.h"

namespace wg::sm {

// Adds the offsets of the 16-byte lines of shared memory that one warp's part of a product reads.
void list_operand_lines(const Op& op, const Group& group, unsigned warp, std::vector<u32>& lines);

}  // namespace wg::sm
