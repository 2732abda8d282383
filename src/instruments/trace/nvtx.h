// Receives a program's NVTX ranges and marks, through the interface that NVTX's headers give to tools.
#pragma once

#include "machine/hooks/timing.h"

namespace wg::trace {

using NvtxExportTables = const void* (*)(u32 table);

// `now` gives the calling thread's simulated time. Returns whether the tables are ones that it knows.
bool attach_to_nvtx(NvtxExportTables tables, hooks::Nanoseconds (*now)());

}  // namespace wg::trace
