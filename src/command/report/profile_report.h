// What `profile` tells its user.
#pragma once

#include "command/analysis/baseline.h"
#include "command/analysis/run_outcome.h"

namespace wg::report {

struct SourceLineProfile {
  debug_info::SourceLine place;
  u64 executed = 0;
  records::Stalls stalls{};
};

// In the order of the source. Empty without line information.
std::vector<SourceLineProfile> by_source_line(const analysis::ProfiledLaunch& launch);

std::string baseline_json(const analysis::Baseline& baseline);
// Throws BadInput.
analysis::Baseline parse_baseline(std::string_view content, const std::string& path);

std::string profile_text(const analysis::ProfileRun& run, const std::optional<analysis::Gate>& gate);
// With `sources`, it also holds the text of the source files, for the page.
std::string profile_json(const analysis::RunOutcome& outcome, const analysis::ProfileRun& run,
                         const std::optional<analysis::Gate>& gate, bool sources);

}  // namespace wg::report
