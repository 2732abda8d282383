// What the lanes of a block are waiting for, in words.
#pragma once

#include <string>
#include <vector>

#include "machine/sm/block.h"

namespace wg::sm {

// The parked splits of a warp, and then the one that runs.
std::vector<Split> splits_of(const Warp& warp);

// For a parked split, it completes "it waits ...". One that can run waits only in a deadlock, and then on an mbarrier.
std::string describe_wait(const Block& block, const Split& split);

}  // namespace wg::sm
