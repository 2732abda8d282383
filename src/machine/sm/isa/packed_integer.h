// The rarer forms of opcodes whose plain forms are in integer.cpp and integer_compare.cpp.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

void decode_packed_add(Decoder& decoder);
void decode_packed_add_min_max(Decoder& decoder);
void decode_packed_min_max(Decoder& decoder);
// Goes on from the sources of a minimum or maximum that also says which of them it took.
void decode_min_max_with_verdict(Decoder& decoder, IntegerType type);

}  // namespace wg::sm
