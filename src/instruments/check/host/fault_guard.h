// Lets one thread read host memory that may be unmapped at any moment.
#pragma once

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <optional>

#include "support/bits.h"

namespace wg::check {

// Only one may live at a time. A fault that it does not expect goes to the handler that was there before.
class FaultGuard {
 public:
  FaultGuard();
  FaultGuard(const FaultGuard&) = delete;
  FaultGuard& operator=(const FaultGuard&) = delete;
  ~FaultGuard();

  // The address at which `read` faulted, if it did. It is cut short there, and no destructor of its locals runs.
  std::optional<u64> fault_in(auto read) {
    if (sigsetjmp(way_back_, 0) != 0) return fault_;
    is_reading_ = 1;
    std::atomic_signal_fence(std::memory_order_seq_cst);
    read();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    is_reading_ = 0;
    return std::nullopt;
  }

 private:
  static void on_fault(int signal, siginfo_t* information, void* context);

  struct sigaction before_ {};
  pid_t thread_;
  sigjmp_buf way_back_{};
  volatile sig_atomic_t is_reading_ = 0;
  volatile u64 fault_ = 0;
};

}  // namespace wg::check
