// The marks of a memory. Few bytes have one, so only lines that do are kept.
#pragma once

#include <unordered_map>

#include "instruments/nan/origin.h"

namespace wg::nan {

class Shadow {
 public:
  struct Cell {
    Mark mark;
    // These are for global memory.
    u64 holder = 0;  // See Suspect::claims.
    u8 byte = 0;     // If the memory holds another, something unseen has written it.
  };

  bool is_empty() const { return lines_.empty(); }
  void put(u64 address, Cell cell);
  void erase(u64 address, u64 bytes);

  // Calls `visit(address, cell)` in order of address.
  void for_each(u64 address, u64 bytes, const auto& visit) {
    for (u64 start = round_down(address, kLineBytes); start < address + bytes && !is_empty(); start += kLineBytes) {
      const auto found = lines_.find(start);
      if (found == lines_.end()) continue;
      Line& line = found->second;
      for (u64 rest = line.marked & part_of(start, address, bytes); rest != 0; rest &= rest - 1) {
        const auto offset = static_cast<unsigned>(std::countr_zero(rest));
        visit(start + offset, *line.cell_at(offset));
      }
    }
  }

 private:
  static constexpr u64 kLineBytes = 64;

  struct Line {
    std::vector<Cell>::iterator cell_at(unsigned offset) {
      return cells.begin() + std::popcount(marked & low_mask(offset));
    }

    u64 marked = 0;  // A bit for each byte that has a cell.
    std::vector<Cell> cells;
  };

  // A bit for each byte of the line at `start` that is in a range.
  static u64 part_of(u64 start, u64 address, u64 bytes) {
    const auto bytes_before = [&](u64 end) { return low_mask(low_word(std::min(end - start, kLineBytes))); };
    return bytes_before(address + bytes) & ~bytes_before(std::max(address, start));
  }

  std::unordered_map<u64, Line> lines_;
};

}  // namespace wg::nan
