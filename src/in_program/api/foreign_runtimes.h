// NVIDIA's own runtimes and libraries that the auditor has left as they are. They start by asking the driver for tables
// of private functions, which NVIDIA's terms keep us from supplying.
#pragma once

#include "in_program/api/entry.h"

namespace wg::api {

// The current call asks for a function of the driver as it was in that version of CUDA. A runtime asks for all that it
// knows before it asks for a table, which shows its release.
void note_lookup(int version);

// Throws a Stop that names the caller and what to do, or an Error if it can go on without the table.
[[noreturn]] void refuse_private_table(const CUuuid& table);

}  // namespace wg::api
