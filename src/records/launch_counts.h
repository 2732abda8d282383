// How many kernels each process has queued, and how many have ended. A process may exit, or be killed, between the two.
#pragma once

#include "support/files.h"

namespace wg::records {

// These count only under an instrument, as a launch that `run` reuses has no end.
void count_queued_kernel();
void count_ended_kernel();

// Of all the processes of a run.
u64 read_unfinished_kernels(const Path& spool);

}  // namespace wg::records
