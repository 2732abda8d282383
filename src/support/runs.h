// Sets of addresses, as ranges.
#pragma once

#include <optional>
#include <ranges>
#include <vector>

#include "support/bits.h"

namespace wg {

// Addresses from `start` up to `end`.
struct Run {
  u64 start = 0, end = 0;
};

// Sorted, and apart.
class Runs {
 public:
  // The run must start no earlier than those before it.
  void append(Run run);
  bool empty() const { return runs_.empty(); }
  const std::vector<Run>& all() const { return runs_; }
  bool contains(u64 address) const { return first_within({address, address + 1}).has_value(); }
  std::optional<u64> first_within(Run run) const;
  bool may_meet(const Runs& other) const {
    return !empty() && !other.empty() && runs_.front().start < other.runs_.back().end &&
           other.runs_.front().start < runs_.back().end;
  }
  std::optional<u64> first_shared_with(const Runs& other) const;
  void subtract(const Runs& other);
  void unite(const Runs& other);

 private:
  using Part = std::ranges::subrange<std::vector<Run>::const_iterator>;

  // The runs that overlap or touch the extent of `other`, which must not be empty. A pool has a run for each of its
  // tensors, so an operation looks at these alone.
  Part reached_by(const Runs& other) const;
  void replace(Part part, const std::vector<Run>& runs);

  std::vector<Run> runs_;
};

}  // namespace wg
