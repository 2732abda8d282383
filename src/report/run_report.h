// What `run` tells its user.
#pragma once

#include <string>
#include <vector>

#include "records/activity.h"
#include "records/repeats.h"
#include "records/spool.h"

namespace wg::report {

// Each distinct record once. A record of another process than `program` names its command.
std::string render_records(const std::vector<records::Record>& records, std::string_view program);
std::string records_json(const std::vector<records::Record>& records, int exit_status,
                         const std::optional<records::RepeatCounts>& repeats = std::nullopt);

// How many launches were reused, and why the others were not.
std::string render_repeats(const records::RepeatCounts& counts);

// One line for a terminal that is `columns` wide.
std::string render_progress(const records::Activity& activity, double seconds, size_t columns);
std::string render_interruption(const records::Activity& activity);

}  // namespace wg::report
