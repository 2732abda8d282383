#include "machine/memory/range_allocator.h"

namespace wg::memory {

void RangeAllocator::insert(u64 start, u64 size) {
  if (size == 0) return;
  size_by_start_[start] = size;
  by_size_.emplace(size, start);
}

void RangeAllocator::erase(u64 start, u64 size) {
  size_by_start_.erase(start);
  by_size_.erase({size, start});
}

void RangeAllocator::release(u64 start, u64 size) {
  if (const auto next = size_by_start_.find(start + size); next != size_by_start_.end()) {
    size += next->second;
    erase(next->first, next->second);
  }
  if (auto previous = size_by_start_.lower_bound(start); previous != size_by_start_.begin()) {
    if (const auto [from, length] = *--previous; from + length == start) {
      erase(from, length);
      start = from;
      size += length;
    }
  }
  insert(start, size);
}

std::optional<u64> RangeAllocator::take(u64 size, u64 alignment) {
  for (auto range = by_size_.lower_bound({size, 0}); range != by_size_.end(); ++range) {
    const u64 start = round_up(range->second, alignment);
    if (start - range->second <= range->first - size && take_at(start, size)) return start;
  }
  return std::nullopt;
}

bool RangeAllocator::is_free(u64 start, u64 size) const {
  auto holder = size_by_start_.upper_bound(start);
  if (holder == size_by_start_.begin()) return false;
  const auto [from, length] = *--holder;
  return size <= length && start - from <= length - size;
}

bool RangeAllocator::take_at(u64 start, u64 size) {
  if (!is_free(start, size)) return false;
  const auto [from, length] = *std::prev(size_by_start_.upper_bound(start));
  erase(from, length);
  insert(from, start - from);
  insert(start + size, from + length - start - size);
  return true;
}

}  // namespace wg::memory
