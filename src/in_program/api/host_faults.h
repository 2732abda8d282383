// Explains the segmentation fault of a host that touches device memory. The signal then takes its course, as on a card.
#pragma once

#include "support/bits.h"

namespace wg::api {

void watch_host_faults();

// Keeps the calling thread's stack for that explanation. As that takes time, it is done for the first allocations only.
void note_allocating_call(u64 address);

}  // namespace wg::api
