// What `profile` tells its user.
#pragma once

#include "command/report/baseline.h"
#include "command/report/run_outcome.h"

namespace wg::report {

struct SourceLineProfile {
  SourcePlace place;
  u64 executed = 0;
  records::Stalls stalls{};
};

// In the order of the source. Empty without line information.
std::vector<SourceLineProfile> by_source_line(const ProfiledLaunch& launch);

std::string profile_text(const ProfileRun& run, const std::optional<Gate>& gate);
// With `sources`, it also holds the text of the source files, for the page.
std::string profile_json(const RunOutcome& outcome, const ProfileRun& run, const std::optional<Gate>& gate,
                         bool sources);

}  // namespace wg::report
