#include "machine/repeats/memory_lock.h"

#include <utility>

namespace wg::repeats {

// Devices still run while the process exits.
MemoryLock& MemoryLock::of_process() {
  static MemoryLock& memory = *new MemoryLock;
  return memory;
}

u64 MemoryLock::wait_for_holder(const device::Task& task, std::unique_lock<std::mutex>& guard) {
  changed_.wait(guard, [&] { return holder_ == nullptr || holder_ == &task; });
  if (last_user_ != &task) ++era_;
  last_user_ = &task;
  return era_;
}

MemoryLock::Shared::Shared(const device::Task& task) {
  MemoryLock& memory = of_process();
  std::unique_lock guard(memory.mutex_);
  era_ = memory.wait_for_holder(task, guard);
  ++memory.turns_;
}

MemoryLock::Shared::~Shared() {
  MemoryLock& memory = of_process();
  const std::scoped_lock guard(memory.mutex_);
  if (--memory.turns_ == 0 && memory.holder_ != nullptr) memory.changed_.notify_all();
}

u64 MemoryLock::lock(const device::Task& task) {
  std::unique_lock guard(mutex_);
  const u64 era = wait_for_holder(task, guard);
  holder_ = &task;
  changed_.wait(guard, [&] { return turns_ == 0; });
  return era;
}

void MemoryLock::unlock(const device::Task& task) {
  const std::scoped_lock guard(mutex_);
  if (holder_ != &task) return;
  holder_ = nullptr;
  changed_.notify_all();
}

}  // namespace wg::repeats
