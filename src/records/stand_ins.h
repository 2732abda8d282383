// Which routines of NVIDIA's closed libraries a run left to stand-ins, so that every report can say so.
#pragma once

#include <string>
#include <vector>

#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::records {

// Writes each name to the spool once. With no spool folder, the first goes to standard error.
// Calls must not overlap.
void note_stand_in(std::string_view name);

// Those of every process, sorted.
std::vector<std::string> read_stand_ins(const Path& spool);

// `what` is one line, which names a few of them. There must be some.
Diagnostic stand_in_label(const std::vector<std::string>& names);

}  // namespace wg::records
