// --skip-repeats: a launch that comes a second time is recorded, and from then on replayed wherever its inputs are
// found.
#pragma once

#include "machine/device/launch_cache.h"

namespace wg::repeats {

// Null unless the environment asks for it. Throws BadInput if a variable is malformed.
device::MakeLaunchCache chosen_launch_cache();

}  // namespace wg::repeats
