// A condition variable whose first waiter stays awake for a moment. A host and a device that take turns at short
// launches would otherwise spend more time on waking each other than on the launches.
#pragma once

#include <atomic>
#include <condition_variable>
#include <thread>

namespace wg::device {

class WakeUp {
 public:
  using Lock = std::unique_lock<std::mutex>;
  using Clock = std::chrono::steady_clock;

  // It may return with no news.
  void wait(Lock& lock) {
    if (has_watcher_ || Clock::now() < shy_until_ || !watch(lock)) sleepers_.wait(lock);
  }
  template <class IsDone>
  void wait(Lock& lock, IsDone is_done) {
    while (!is_done()) wait(lock);
  }
  std::cv_status wait_for(Lock& lock, std::chrono::microseconds time) { return sleepers_.wait_for(lock, time); }
  void wait_until(Lock& lock, Clock::time_point moment) { sleepers_.wait_until(lock, moment); }

  // Needs the lock.
  void notify_one() {
    if (!has_watcher_ || is_called_.exchange(true)) sleepers_.notify_one();
  }
  void notify_all() {
    is_called_ = true;
    sleepers_.notify_all();
  }

 private:
  // Returns whether it was called. It offers its core meanwhile, as the caller may have no other.
  bool watch(Lock& lock) {
    constexpr std::chrono::microseconds kPatience{20};  // About what sleeping costs in a virtual machine.
    has_watcher_ = true;
    is_called_ = false;
    lock.unlock();
    const Clock::time_point bedtime = Clock::now() + kPatience;
    while (!(is_called_ && lock.try_lock()) && Clock::now() < bedtime) std::this_thread::yield();
    const Clock::duration late = Clock::now() - bedtime;
    if (!lock.owns_lock()) lock.lock();
    // Another process has kept the core, which a sleeper would have had back sooner.
    constexpr int kShyness = 20;
    if (late > kShyness * kPatience) shy_until_ = Clock::now() + kShyness * late;
    has_watcher_ = false;
    return is_called_;
  }

  std::condition_variable sleepers_;
  bool has_watcher_ = false;
  Clock::time_point shy_until_;
  std::atomic<bool> is_called_ = false;
};

}  // namespace wg::device
