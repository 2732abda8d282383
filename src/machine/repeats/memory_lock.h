// Who may touch device memory, among the tasks of all the process's devices. Tasks normally share the memory lock, a
// turn at a time. One that is recorded or replayed takes it, so that it meets no other.
#pragma once

#include <condition_variable>
#include <mutex>

#include "machine/device/task.h"

namespace wg::repeats {

class MemoryLock {
 public:
  static MemoryLock& of_process();

  // Waits while another task has the memory lock.
  class Shared {
   public:
    explicit Shared(const device::Task& task);
    Shared(const Shared&) = delete;
    Shared& operator=(const Shared&) = delete;
    ~Shared();

    u64 era() const { return era_; }

   private:
    u64 era_;
  };

  // Waits for that too, and then for the turns under way. Returns the era, which changes whenever the memory is used by
  // another task than the last.
  u64 lock(const device::Task& task);
  // Does nothing unless the task has the memory lock.
  void unlock(const device::Task& task);

 private:
  u64 wait_for_holder(const device::Task& task, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  const device::Task *holder_ = nullptr, *last_user_ = nullptr;
  u64 turns_ = 0, era_ = 0;
};

}  // namespace wg::repeats
