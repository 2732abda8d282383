// What the tracers of one process share. Any thread may call these.
#pragma once

#include <optional>

#include "records/span.h"

namespace wg::trace {

// Writes it to the spool, until there are too many.
void log(const records::Span& span);

// The calling thread, from 1.
u32 thread_lane();

// The latest release of a semaphore.
struct Release {
  u32 context = 0, device = 0, channel = 0;
  u64 submitted = 0, time = 0;
};

void note_release(u64 semaphore, const Release& release);
std::optional<Release> release_of(u64 semaphore);

}  // namespace wg::trace
