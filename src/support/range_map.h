// Gives values to ranges of addresses. A later range replaces the parts of earlier ones that it covers.
#pragma once

#include <algorithm>
#include <map>
#include <vector>

#include "support/bits.h"

namespace wg {

template <class Value>
class RangeMap {
 public:
  struct Entry {
    u64 begin = 0, end = 0;
    Value value;

    void fields(auto& visit) { visit(begin, end, value); }
  };

  // Joins a range that ends where this one begins, if it has the same value.
  void assign(u64 begin, u64 end, const Value& value) {
    if (begin >= end) return;
    erase(begin, end);
    const auto after = by_end_.upper_bound(begin);
    if (after != by_end_.begin() && std::prev(after)->first == begin && std::prev(after)->second.value == value) {
      begin = std::prev(after)->second.begin;
      by_end_.erase(std::prev(after));
    }
    by_end_.emplace_hint(after, end, Entry{begin, end, value});
  }

  void erase(u64 begin, u64 end) {
    auto next = by_end_.upper_bound(begin);
    while (begin < end && next != by_end_.end() && next->second.begin < end) {
      Entry& entry = next->second;
      if (entry.begin < begin) by_end_.emplace_hint(next, begin, Entry{entry.begin, begin, entry.value});
      if (entry.end > end) {
        entry.begin = end;
        return;
      }
      next = by_end_.erase(next);
    }
  }

  // In order, and cut to the range.
  std::vector<Entry> within(u64 begin, u64 end) const {
    std::vector<Entry> found;
    for (auto next = by_end_.upper_bound(begin); next != by_end_.end() && next->second.begin < end; ++next)
      found.push_back({std::max(begin, next->second.begin), std::min(end, next->first), next->second.value});
    return found;
  }

  // Null if the address has no value.
  const Value* at(u64 address) const {
    const auto next = by_end_.upper_bound(address);
    return next != by_end_.end() && next->second.begin <= address ? &next->second.value : nullptr;
  }

 private:
  std::map<u64, Entry> by_end_;
};

}  // namespace wg
