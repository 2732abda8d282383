// Answers a process that asks, while the run goes on, what has been found. `warpglass.watch` asks about its own
// process, and the pytest plugin about all.
#pragma once

#include "command/cli/watched_run.h"

namespace wg::cli {

// `question` and the answer are JSON. If the question takes the records over, `taken` moves past them.
std::string answer_to(std::string_view question, const RunRequest& request, records::Bookmark& taken);

}  // namespace wg::cli
