// Chooses what watches the process, by the command that started it, and shows it the program's calls.
#pragma once

#include "machine/device/device.h"
#include "machine/driver/host_observer.h"

namespace wg::api {

// Null under `run`.
device::MakeInstrument chosen_instrument();

// Remembers the name of an entry point that the program has been given, and returns that entry point.
void* named(std::string_view symbol, void* entry_point);
// `inside` is an address in one of those, or null, which has no name.
std::string_view entry_point_name(const void* inside);

// One call of the program's. It first adds the thread's own computation since its last call to its simulated clock.
class ObservedCall {
 public:
  // `inside` is an address in the entry point.
  explicit ObservedCall(const void* inside) : inside_(inside) {
    if (driver::host_observer != nullptr) start();
  }
  ObservedCall(const ObservedCall&) = delete;
  ObservedCall& operator=(const ObservedCall&) = delete;
  ~ObservedCall() {
    if (driver::host_observer != nullptr) end();
  }

 private:
  static void start() noexcept;
  void end() const noexcept;

  const void* inside_;
};

}  // namespace wg::api
