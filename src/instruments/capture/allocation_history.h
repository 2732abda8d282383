// The allocations as each queued launch knew them. A copy of the list for each would cost launches times allocations.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>

#include "records/pointers.h"

namespace wg::capture {

using records::Extent;

// Any thread may use it.
class AllocationHistory {
 public:
  // What was allocated at one moment. The history must outlive it.
  struct Moment final : records::Allocations {
    Moment(const AllocationHistory& of, u64 at) : history(of), time(at) {}

    const AllocationHistory& history;
    u64 time;

    std::optional<Extent> allocation_at(u64 address) const override { return history.find(address, time); }
    std::vector<Extent> of_size(u64 size) const override { return history.find_all(size, time); }
  };

  void add(const Extent& extent);
  void remove(u64 address);
  std::shared_ptr<const Moment> now();

 private:
  struct Life {
    Extent extent;
    u64 start = 0, end = ~u64{0};

    bool spans(u64 time) const { return start <= time && time < end; }
    bool covers(u64 address, u64 time) const { return extent.holds(address) && spans(time); }
  };

  std::optional<Extent> find(u64 address, u64 time) const;
  std::vector<Extent> find_all(u64 size, u64 time) const;

  mutable std::mutex mutex_;
  u64 time_ = 0;  // Counts changes.
  std::map<u64, Life> living_;
  std::deque<Life> freed_;  // In the order of their ends, as far back as the oldest moment that is still held.
  std::deque<std::weak_ptr<const Moment>> moments_;
};

}  // namespace wg::capture
