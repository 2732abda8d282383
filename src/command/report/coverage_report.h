// What `coverage` tells its user.
#pragma once

#include "command/analysis/coverage.h"
#include "command/analysis/run_outcome.h"

namespace wg::report {

// Files under `root` get relative names.
std::string coverage_text(const analysis::Coverage& coverage, const Path& root);

// With `sources`, it is the form for the page.
std::string coverage_json(const analysis::Coverage& coverage, const analysis::RunOutcome& outcome, bool sources);

// A tracefile, as lcov's geninfo(1) describes it.
std::string coverage_lcov(const analysis::Coverage& coverage);

}  // namespace wg::report
