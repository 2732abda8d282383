#include "instruments/nan/shadow.h"

namespace wg::nan {

void Shadow::put(u64 address, Cell cell) {
  Line& line = lines_[round_down(address, kLineBytes)];
  const u32 offset = address % kLineBytes;
  if (bit(line.marked, offset)) {
    *line.cell_at(offset) = std::move(cell);
    return;
  }
  line.cells.insert(line.cell_at(offset), std::move(cell));
  line.marked |= u64{1} << offset;
}

void Shadow::erase(u64 address, u64 bytes) {
  // Returns whether nothing is left of the line.
  const auto erase_from = [&](u64 start, Line& line) {
    const u64 gone = line.marked & part_of(start, address, bytes);
    if (gone == 0) return false;
    const auto first = line.cell_at(static_cast<unsigned>(std::countr_zero(gone)));
    line.cells.erase(first, first + std::popcount(gone));
    line.marked &= ~gone;
    return line.marked == 0;
  };

  if (bytes / kLineBytes > lines_.size()) {
    for (auto entry = lines_.begin(); entry != lines_.end();) {
      const bool is_emptied = entry->first < address + bytes && erase_from(entry->first, entry->second);
      entry = is_emptied ? lines_.erase(entry) : std::next(entry);
    }
    return;
  }
  for (u64 start = round_down(address, kLineBytes); start < address + bytes && !is_empty(); start += kLineBytes) {
    const auto found = lines_.find(start);
    if (found != lines_.end() && erase_from(start, found->second)) lines_.erase(found);
  }
}

}  // namespace wg::nan
