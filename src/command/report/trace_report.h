// What `trace` tells its user.
#pragma once

#include "command/analysis/overlap.h"
#include "command/report/profile_report.h"

namespace wg::report {

std::string trace_text(const analysis::Timeline& timeline, const analysis::TimelineAnalysis& analysis);
// It is also a file in the Trace Event Format, which Perfetto opens.
std::string trace_json(const analysis::RunOutcome& outcome, const analysis::Timeline& timeline,
                       const analysis::TimelineAnalysis& analysis);

}  // namespace wg::report
