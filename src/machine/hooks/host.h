// Watches the host's side of a process: its calls, and what the driver spends their time on.
#pragma once

#include <span>
#include <string_view>

#include "machine/hooks/timing.h"

namespace wg::binary {
struct Image;
}

namespace wg::hooks {

enum class HostCost : u8 { kJit, kLoad, kStaging };

// Each is called on the thread that it is about. Times are that thread's simulated ones.
class HostObserver {
 public:
  virtual ~HostObserver() = default;

  virtual void computed(Nanoseconds from, Nanoseconds to) = 0;
  virtual void call_started(Nanoseconds now) = 0;
  virtual void call_ended(std::string_view name, Nanoseconds now) = 0;
  virtual void spent(HostCost cost, std::string_view subject, Nanoseconds from, Nanoseconds to) = 0;
  // The program asks for the time between two events, which are these semaphores.
  virtual void timed(u64 start, u64 end, bool both_reached, Nanoseconds now) = 0;

  virtual void registered(std::string_view kernel, u64 stub) = 0;
  // `cubin` is `chosen`, or what the JIT made of it.
  virtual void chose(std::span<const binary::Image> images, const binary::Image& chosen, std::string_view origin,
                     std::string_view cubin) = 0;
};

}  // namespace wg::hooks
