// What makes two launches the same, apart from the memory that they read.
#pragma once

#include <string>

#include "machine/device/launch_cache.h"

namespace wg::repeats {

// The address of the code, the geometry and constant bank 0. The grid's number is left out, and addresses within the
// bank count from its start.
std::string identity_of(const device::LaunchCache::Request& request);

// Whether an instruction that the launch may have run names the grid's number. Ask after the launch, when what it
// called has been decoded, and while nothing runs.
bool reads_grid_id(const sm::Code& code, u32 entry);

}  // namespace wg::repeats
