// Lets a hooks::OrderObserver see what the program asks of the driver.
#pragma once

#include "machine/hooks/order_observer.h"

namespace wg::driver {

// Null unless the process is checked. It is set before any memory is made.
inline hooks::OrderObserver* order_observer = nullptr;

inline void note_seen(u64 semaphore) {
  if (order_observer != nullptr) order_observer->saw(semaphore);
}

inline void note_refused(u64 address, u64 bytes, hooks::AccessKind kind) {
  if (order_observer != nullptr) order_observer->refused(address, bytes, kind);
}

}  // namespace wg::driver
