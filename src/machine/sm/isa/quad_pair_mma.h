// HMMA.884, the shape that Turing keeps from Volta.
#pragma once

#include "machine/sm/decoder.h"

namespace wg::sm {

void decode_quad_pair_mma(Decoder& decoder);

}  // namespace wg::sm
