#include "instruments/capture/allocation_history.h"

#include <algorithm>
#include <ranges>

namespace wg::capture {

void AllocationHistory::add(const Extent& extent) {
  const std::scoped_lock lock(mutex_);
  living_[extent.address] = {extent, ++time_};
}

void AllocationHistory::remove(u64 address) {
  const std::scoped_lock lock(mutex_);
  const auto entry = living_.extract(address);
  if (entry.empty()) return;
  freed_.emplace_back(entry.mapped()).end = ++time_;
  std::shared_ptr<const Moment> oldest;
  while (!moments_.empty() && (oldest = moments_.front().lock()) == nullptr) moments_.pop_front();
  while (!freed_.empty() && (oldest == nullptr || freed_.front().end <= oldest->time)) freed_.pop_front();
}

std::shared_ptr<const AllocationHistory::Moment> AllocationHistory::now() {
  const std::scoped_lock lock(mutex_);
  while (!moments_.empty() && moments_.front().expired()) moments_.pop_front();
  if (std::shared_ptr<const Moment> last = moments_.empty() ? nullptr : moments_.back().lock();
      last && last->time == time_)
    return last;
  auto moment = std::make_shared<const Moment>(*this, time_);
  moments_.push_back(moment);
  return moment;
}

std::optional<Extent> AllocationHistory::find(u64 address, u64 time) const {
  const std::scoped_lock lock(mutex_);
  const auto after = living_.upper_bound(address);
  if (after != living_.begin() && std::prev(after)->second.covers(address, time))
    return std::prev(after)->second.extent;
  for (auto life = freed_.rbegin(); life != freed_.rend() && life->end > time; ++life) {
    if (life->covers(address, time)) return life->extent;
  }
  return std::nullopt;
}

std::vector<Extent> AllocationHistory::find_all(u64 size, u64 time) const {
  const std::scoped_lock lock(mutex_);
  std::vector<Extent> found;
  const auto consider = [&](const Life& life) {
    if (life.extent.size == size && life.spans(time)) found.push_back(life.extent);
  };
  std::ranges::for_each(living_ | std::views::values, consider);
  std::ranges::for_each(freed_, consider);
  return found;
}

}  // namespace wg::capture
