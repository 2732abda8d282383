// What `run` tells its user.
#pragma once

#include <string>
#include <vector>

#include "command/analysis/run_outcome.h"
#include "records/activity.h"
#include "records/repeats.h"

namespace wg::report {

// Each distinct record once, but for the quiet ones and those that were `told` before. A record of another process than
// `program` names its command.
std::string render_records(const std::vector<records::Record>& records, std::string_view program,
                           const std::vector<records::Record>& told = {});
std::string render_flaw(const analysis::Flaw& flaw, std::string_view program);
// What every JSON report of a run starts with.
std::string run_json(const analysis::RunOutcome& outcome,
                     const std::optional<records::RepeatCounts>& repeats = std::nullopt);

// How many launches were reused, and why the others were not.
std::string render_repeats(const records::RepeatCounts& counts);

// Lines for a terminal.
std::string render_progress(const records::Activity& activity, double seconds);
std::string render_progress(const records::Pace& pace, double seconds);
std::string render_interruption(const records::Activity& activity);

}  // namespace wg::report
