// Runs the user's program with our own standard streams, and watches over it.
#pragma once

#include <chrono>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace wg::cli {

struct Ending {
  int status = 0;            // As a shell reports it: 128 and the signal, if one ended it.
  int signal = 0;            // The signal that ended it, if any.
  bool interrupted = false;  // The user asked it to stop.
  bool timed_out = false;
};

struct Watch {
  std::function<void()> tick = [] {};  // Called several times a second.
  // Then the program and all that it started are killed, once `before_killing` has returned.
  std::optional<std::chrono::steady_clock::time_point> deadline;
  std::function<void()> before_killing = [] {};
};

// Requests to stop that are sent to this process alone are passed on. Throws BadInput if it cannot start.
Ending run_child(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                 const Watch& watch = {});

}  // namespace wg::cli
