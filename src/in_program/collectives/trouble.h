// The words for ranks that would hang a real cluster.
#pragma once

#include "in_program/collectives/deadlock.h"
#include "records/spool.h"

namespace wg::collectives {

// `callers` are by rank, for those that have got there.
records::Record mismatch_report(const Need& need, const std::map<u32, Caller>& callers);
// `how` completes "rank 1 ...".
records::Record loss_report(const Need& need, u32 lost_rank, std::string_view how);
records::Record deadlock_report(const std::map<Process, Standing>& ring);

}  // namespace wg::collectives
