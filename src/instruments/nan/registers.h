// The marks of one warp's registers.
#pragma once

#include "instruments/nan/form.h"

namespace wg::nan {

constexpr u32 kEveryLane = 0xffff'ffff;

class Registers {
 public:
  // A mark that is yet to be set.
  struct Change {
    Slot slot = kNoSlot;
    unsigned lane = 0, byte = 0;
    Mark mark;
  };

  bool is_clean() const { return marked_slots_ == 0; }

  u32 marked_lanes(Slot slot) const { return slot < rows_.size() && rows_[slot] != nullptr ? rows_[slot]->lanes : 0; }
  u32 marked_lanes(std::span<const Slot> slots) const;
  const Mark& at(Slot slot, unsigned lane, unsigned byte) const {
    return bit(marked_lanes(slot), lane) ? rows_[slot]->marks[lane][byte] : kNoMark;
  }

  // Calls `visit(lane, byte, mark)`.
  void for_each(Slot slot, u32 lanes, const auto& visit) const {
    for (const unsigned lane : SetBits(marked_lanes(slot) & lanes)) {
      for (unsigned byte = 0; byte < 4; ++byte) {
        if (const Mark& mark = rows_[slot]->marks[lane][byte]) visit(lane, byte, mark);
      }
    }
  }

  // An instruction has written these. A uniform register takes what its first lane was given. Empties `changes`.
  void write(std::span<const Slot> slots, u32 lanes, std::vector<Change>& changes);

 private:
  static inline const Mark kNoMark;

  struct Row {
    u32 lanes = 0;
    std::array<std::array<Mark, 4>, 32> marks;
  };

  void clear(Slot slot, u32 lanes);
  void set(Slot slot, unsigned lane, unsigned byte, Mark mark);

  std::vector<std::unique_ptr<Row>> rows_;
  u32 marked_slots_ = 0;
};

}  // namespace wg::nan
