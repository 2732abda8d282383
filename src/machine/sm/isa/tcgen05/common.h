// What the instructions of tcgen05 share.
#pragma once

#include <functional>

#include "machine/sm/access.h"
#include "machine/sm/decoder.h"

namespace wg::sm::tcgen05 {

using CellUse = hooks::TensorCells::Use;

// `tmem[UR4+0x10]` holds a lane in its high half and a column in its low half.
struct Cell {
  explicit Cell(u32 address = 0) : lane(low_word(field(address, 22, 16))), column(address & 0xffff) {}

  u32 lane, column;
};

// The one thread that issues an instruction for its warp.
inline u32 issuer(const Group& group, unsigned warp) { return warp * kLanes + lowest_bit(group.lanes[warp]); }

inline u32 value_of(const Group& group, unsigned warp, Decoder::Bracketed operand) {
  return group.first_value(operand.row, warp) + operand.offset;
}

// The block, or with .cta_group::2 the two blocks whose ranks differ in their lowest bit. Throws Fault.
std::vector<Block*> blocks_of(const Group& group, unsigned warp, bool is_pair);

// Tells the watchers, and then faults if a column is not allocated. `name` is the instruction's in PTX.
void announce(const Group& group, unsigned warp, std::string_view name, const hooks::TensorWork& work);

// Products, copies and shifts take effect in the order of their issue: at once, or when sm/in_flight.h says.
void issue(const Group& group, unsigned warp, std::function<void()> effect);

}  // namespace wg::sm::tcgen05
