// Lists the lanes of some masks, with no branch that depends on them.
#pragma once

#include "machine/sm/op.h"

namespace wg::sm {

constexpr unsigned kPlacesSpoilt = 8;  // Beyond the end of the list.

// Writes `warp * 32 + lane` for each lane in `lanes[warp]` of some warps, and returns their number.
u32 list_places(u32 warps, const u32* lanes, u16* places);

}  // namespace wg::sm
