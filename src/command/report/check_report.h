// What `check` tells its user.
#pragma once

#include "command/analysis/check_run.h"

namespace wg::report {

// Shows at most `limit` findings, or all for 0. A finding of another process than `program` names its command.
std::string check_text(const analysis::CheckRun& run, std::string_view program, u64 limit);
std::string finding_text(const analysis::PlacedFinding& finding, std::string_view program);

std::string check_json(const analysis::CheckRun& run, const analysis::RunOutcome& outcome);
// Files under `root` get relative names, as code hosts want.
std::string check_sarif(const analysis::CheckRun& run, const analysis::RunOutcome& outcome, std::string_view version,
                        const Path& root);

// "thread (1, 0, 0) of block (0, 0, 0) of kernel scale() reads it, on stream 2"
std::string describe(const records::Party& party);

}  // namespace wg::report
