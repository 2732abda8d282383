// Lets a hooks::HostObserver see what the driver spends the host's time on.
#pragma once

#include "machine/driver/host.h"
#include "machine/hooks/host.h"

namespace wg::driver {

// Null unless the process is traced. It is set while the core library loads.
inline hooks::HostObserver* host_observer = nullptr;

inline void spend_on(hooks::HostCost cost, std::string_view subject, hooks::Nanoseconds time) {
  host_clock::spend(time);
  if (host_observer != nullptr) host_observer->spent(cost, subject, host_clock::now() - time, host_clock::now());
}

}  // namespace wg::driver
