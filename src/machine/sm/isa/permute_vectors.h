// The vector form of PRMT.
#pragma once

#include "machine/sm/op.h"

namespace wg::sm {

// For a selector that is an immediate.
Handler constant_permute_handler();

}  // namespace wg::sm
