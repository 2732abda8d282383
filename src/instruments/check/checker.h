// `warpglass check` inside a process: one observer for all of its devices and for its driver.
#pragma once

#include "machine/hooks/order_observer.h"
#include "machine/memory/address_space.h"

namespace wg::check {

struct Observers {
  hooks::Observer& of_device;
  hooks::OrderObserver& of_driver;
};

// Call it once. Each device must run on one thread. Leaks are sought when the process exits.
Observers start(const memory::AddressSpace& memory);

// What has been reported is reported again when it next occurs. Does nothing before `start`.
void forget_findings();

}  // namespace wg::check
