// `profile` and `trace` with --gpu native. Each returns the exit status.
#pragma once

#include "command/cli/native_session.h"
#include "command/cli/timed_command.h"

namespace wg::cli {

int profile_on_card(const TimedOptions& options, bool uses_baseline);
int trace_on_card(const TimedOptions& options);

}  // namespace wg::cli
