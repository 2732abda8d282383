// Box and Muller's method in single precision, as the card does it.
#pragma once

#include <span>

namespace wg::api::curand {

// The host generator's pairs of standard normal numbers have the C library's sine and cosine, and the card's have those
// of its special function unit. A pair gives back its radius and angle, from which this makes the card's.
void redo_with_card_angles(std::span<float> pairs);

}  // namespace wg::api::curand
