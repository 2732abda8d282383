// DMMA: each result is a chain of fused multiply-adds in the order of the depth.
#pragma once

#include "machine/sm/isa/fragments.h"

namespace wg::sm {

void decode_double_mma(Decoder& decoder);

}  // namespace wg::sm
