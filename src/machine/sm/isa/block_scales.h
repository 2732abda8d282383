// The forms of F2FP that make, read or apply UE8M0, the scale that a block of narrow floats shares.
#pragma once

#include "machine/sm/isa/modes.h"

namespace wg::sm {

// Elements lie in bytes, but for FP4's nibbles.
constexpr unsigned slot_bits(Format format) { return format == kE2m1 ? 4 : std::max(format.width(), 8U); }

// F2FP.E8: to and from the scales themselves.
void decode_pack_scales(Decoder& decoder);
// F2FP.S2_6: two numbers to signed bytes that count sixty-fourths.
void decode_pack_fixed(Decoder& decoder);
// F2FP.BF16.UNPACK_B with a third operand: two narrow elements, each times its own scale.
void decode_unpack_scaled(Decoder& decoder);

}  // namespace wg::sm
