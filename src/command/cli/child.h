// Runs the user's program with our own standard streams, and watches over it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "command/analysis/run_outcome.h"

namespace wg::cli {

struct Watch {
  std::function<void()> tick = [] {};  // Called several times a second, and when `descriptor` is readable.
  int descriptor = -1;
  // Then the program and all that it started are killed, once `before_killing` has returned.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::function<void()> before_killing = [] {};
  // Processes that outlive the program get a few seconds to end.
  bool minds_orphans = true;
  // Otherwise Ctrl-C is for a debugger.
  bool minds_interrupts = true;
  // Called, in another process, if this one is killed.
  std::function<void()> tidy = [] {};
};

// Requests to stop that are sent to this process alone are passed on. After one, or if this process is killed, nothing
// of the program is left running. Throws BadInput if it cannot start.
analysis::Ending run_child(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                           const Watch& watch = {});

}  // namespace wg::cli
