// How the core hears of the program's segmentation faults, with the auditor's help. The program keeps its own handler,
// whenever it sets one, and never sees ours.
#pragma once

#include <csignal>

namespace wg::records {

// `sigaction` with this in place of a signal makes the action's handler the watcher. Without the auditor, it fails.
constexpr int kWatchFaults = 0x5747'0000 + SIGSEGV;

}  // namespace wg::records
