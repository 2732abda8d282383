// Who may touch device memory, among the tasks of all the process's devices. Tasks normally share the floor, a turn at
// a time. One that is recorded or replayed takes it, so that it meets no other.
#pragma once

#include <condition_variable>
#include <mutex>

#include "machine/device/task.h"

namespace wg::repeats {

class Floor {
 public:
  static Floor& of_process();

  // Waits while another task has the floor.
  class Turn {
   public:
    explicit Turn(const device::Task& task);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    u64 era() const { return era_; }

   private:
    u64 era_;
  };

  // Waits for that too, and then for the turns under way. Returns the era, which changes whenever the floor is used by
  // another task than the last.
  u64 take(const device::Task& task);
  // Does nothing unless the task has the floor.
  void leave(const device::Task& task);

 private:
  u64 wait_for_holder(const device::Task& task, std::unique_lock<std::mutex>& lock);

  std::mutex mutex_;
  std::condition_variable changed_;
  const device::Task *holder_ = nullptr, *last_user_ = nullptr;
  u64 turns_ = 0, era_ = 0;
};

}  // namespace wg::repeats
