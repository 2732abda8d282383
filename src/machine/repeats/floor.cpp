#include "machine/repeats/floor.h"

#include <utility>

namespace wg::repeats {

// Devices still run while the process exits.
Floor& Floor::of_process() {
  static Floor& floor = *new Floor;
  return floor;
}

u64 Floor::wait_for_holder(const device::Task& task, std::unique_lock<std::mutex>& lock) {
  changed_.wait(lock, [&] { return holder_ == nullptr || holder_ == &task; });
  if (std::exchange(last_user_, &task) != &task) ++era_;
  return era_;
}

Floor::Turn::Turn(const device::Task& task) {
  Floor& floor = of_process();
  std::unique_lock lock(floor.mutex_);
  era_ = floor.wait_for_holder(task, lock);
  ++floor.turns_;
}

Floor::Turn::~Turn() {
  Floor& floor = of_process();
  const std::scoped_lock lock(floor.mutex_);
  if (--floor.turns_ == 0 && floor.holder_ != nullptr) floor.changed_.notify_all();
}

u64 Floor::take(const device::Task& task) {
  std::unique_lock lock(mutex_);
  const u64 era = wait_for_holder(task, lock);
  holder_ = &task;
  changed_.wait(lock, [&] { return turns_ == 0; });
  return era;
}

void Floor::leave(const device::Task& task) {
  const std::scoped_lock lock(mutex_);
  if (holder_ != &task) return;
  holder_ = nullptr;
  changed_.notify_all();
}

}  // namespace wg::repeats
