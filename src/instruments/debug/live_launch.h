// Follows a launch as it really runs: records its history, and halts it where the hunt says.
#pragma once

#include "instruments/debug/debuggee.h"
#include "machine/hooks/parent_watcher.h"

namespace wg::debug {

std::unique_ptr<hooks::LaunchWatcher> follow_launch(Debuggee& debuggee, std::shared_ptr<RecordedLaunch> launch);

}  // namespace wg::debug
