#include "instruments/perf/recent_pages.h"

namespace wg::perf {

bool RecentPages::holds(u32 page) const {
  const auto used = used_at_.find(page);
  return used != used_at_.end() && traffic_ - used->second < capacity_;
}

// Work on what L2 holds already pushes nothing out, however often it comes.
void RecentPages::note(const std::vector<u32>& pages, u64 bytes) {
  const bool is_held = bytes < capacity_ && std::ranges::all_of(pages, [&](u32 page) { return holds(page); });
  for (const u32 page : pages) used_at_[page] = traffic_;
  if (!is_held) traffic_ += bytes;
  is_clean_ = is_clean_ && bytes < capacity_ / 2;
}

void RecentPages::clear() {
  used_at_.clear();
  is_clean_ = true;
}

void RecentPages::note_copy(u64 address, u64 bytes) {
  is_clean_ = is_clean_ || bytes >= capacity_ / 2;
  for (const u64 end = address + bytes; address < end;) {
    const u64 next = std::min(round_down(address, kPageBytes) + kPageBytes, end);
    note({page_of(line_number(address / kLineBytes & LineRequest::kLineMask))}, next - address);
    address = next;
  }
}

}  // namespace wg::perf
