// Hands out parts of a range of addresses. The same calls always give the same addresses.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "support/bits.h"

namespace wg::memory {

class RangeAllocator {
 public:
  // Makes a range available, at first or again. It merges with free neighbours.
  void release(u64 start, u64 size);
  // Takes from the smallest free range that fits.
  std::optional<u64> take(u64 size, u64 alignment);
  // Takes exactly this range, if it is free.
  bool take_at(u64 start, u64 size);
  bool is_free(u64 start, u64 size) const;
  // The free ranges' sizes, by their starts.
  const std::map<u64, u64>& ranges() const { return size_by_start_; }

 private:
  void insert(u64 start, u64 size);
  void erase(u64 start, u64 size);

  std::map<u64, u64> size_by_start_;
  std::set<std::pair<u64, u64>> by_size_;
};

}  // namespace wg::memory
