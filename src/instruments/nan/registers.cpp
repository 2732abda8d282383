#include "instruments/nan/registers.h"

namespace wg::nan {

u32 Registers::marked_lanes(std::span<const Slot> slots) const {
  u32 lanes = 0;
  for (const Slot slot : is_clean() ? std::span<const Slot>() : slots) lanes |= marked_lanes(slot);
  return lanes;
}

void Registers::clear(Slot slot, u32 lanes) {
  const u32 gone = marked_lanes(slot) & lanes;
  if (gone == 0) return;
  Row& row = *rows_[slot];
  for (const unsigned lane : SetBits(gone)) {
    for (Mark& mark : row.marks[lane]) {
      if (mark != nullptr) mark.reset();
    }
  }
  row.lanes &= ~gone;
  if (row.lanes == 0) --marked_slots_;
}

void Registers::set(Slot slot, unsigned lane, unsigned byte, Mark mark) {
  if (slot >= rows_.size()) rows_.resize(slot + 1);
  if (rows_[slot] == nullptr) rows_[slot] = std::make_unique<Row>();
  Row& row = *rows_[slot];
  if (row.lanes == 0) ++marked_slots_;
  row.lanes |= 1U << lane;
  row.marks[lane][byte] = std::move(mark);
}

void Registers::write(std::span<const Slot> slots, u32 lanes, std::vector<Change>& changes) {
  for (const Slot slot : is_clean() || lanes == 0 ? std::span<const Slot>() : slots)
    clear(slot, slot >= kUniformSlots ? kEveryLane : lanes);
  for (auto& [slot, lane, byte, mark] : changes) {
    if (mark == nullptr || slot == kNoSlot) continue;
    if (slot < kUniformSlots) {
      set(slot, lane, byte, std::move(mark));
    } else if (lane == lowest_bit(lanes)) {
      for (const unsigned each : SetBits(kEveryLane)) set(slot, each, byte, mark);
    }
  }
  changes.clear();
}

}  // namespace wg::nan
