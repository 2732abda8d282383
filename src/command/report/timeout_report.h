// What `--timeout` tells its user.
#pragma once

#include "command/report/json.h"
#include "records/spool.h"
#include "records/standing.h"

namespace wg::report {

// Gathers where each launch stood, at its source lines, as the record that ends a run. A launch of another process
// than `program` names its command.
records::Record timeout_record(const Path& spool, double seconds, std::string_view program);

Json timeout_json(const records::Timeout& timeout);

}  // namespace wg::report
