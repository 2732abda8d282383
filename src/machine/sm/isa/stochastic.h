// F2FP.RS, which rounds by random bits that the program supplies.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

// Takes the shape and the operands. `mode` has the types and the clamps.
void decode_pack_stochastically(Decoder& decoder, const Conversion& mode);

}  // namespace wg::sm
