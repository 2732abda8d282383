// The parts of JSON that `profile`, `trace` and `explain` share.
#pragma once

#include "command/report/json.h"
#include "command/report/profile_report.h"

namespace wg::report {

Json outcome_json(std::string_view command, const analysis::RunOutcome& outcome,
                  const std::vector<records::GpuNote>& gpus);
Json launch_json(const analysis::ProfiledLaunch& launch);
// Maps each source file that these launches name, and that can still be read, to its lines.
Json sources_json(const std::vector<analysis::ProfiledLaunch>& launches);

}  // namespace wg::report
