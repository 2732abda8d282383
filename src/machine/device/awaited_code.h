// Kernels that the driver has loaded, and that nvdisasm has yet to decode.
//
// What was submitted after the first of them waits, on every channel. To the device that is the same as a host that is
// slow to submit, so nothing depends on whether the cache was warm. Decoding waits too, until a host needs results or
// has stopped loading kernels, so that one run of nvdisasm serves as many as it can.
#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <vector>

#include "machine/sm/code.h"

namespace wg::device {

// The device's lock guards it, but for `is_empty`.
class AwaitedCode {
 public:
  using Clock = std::chrono::steady_clock;

  struct Kernel {
    std::shared_ptr<sm::Code> code;
    u64 address;
    u64 order;  // Of the next submission.
  };

  bool is_empty() const { return is_empty_.load(std::memory_order_relaxed); }
  // Submissions of this order and later must wait.
  u64 first_held_order() const { return kernels_.empty() ? ~u64{0} : kernels_.front().order; }

  void add(Kernel kernel);
  // A host waits for the device.
  void hurry() { wanted_ = kernels_.size(); }

  // Whether there are kernels that no thread has taken.
  bool needs_thread() const { return !kernels_.empty() && taken_ == 0; }
  // When a thread should take them.
  Clock::time_point due() const;
  std::vector<Kernel> take();
  // Those that were taken are decoded.
  void finish();
  void abandon();

 private:
  std::vector<Kernel> kernels_;
  size_t wanted_ = 0, taken_ = 0;  // How many, from the first.
  Clock::time_point last_added_;
  std::atomic<bool> is_empty_ = true;
};

}  // namespace wg::device
