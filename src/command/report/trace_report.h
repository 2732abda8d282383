// What `trace` tells its user.
#pragma once

#include "command/report/overlap.h"
#include "command/report/profile_report.h"

namespace wg::report {

std::string trace_text(const Timeline& timeline, const Analysis& analysis);
// It is also a file in the Trace Event Format, which Perfetto opens.
std::string trace_json(const RunOutcome& outcome, const Timeline& timeline, const Analysis& analysis);

}  // namespace wg::report
