// Runs the user's program with our own standard streams, and watches over it.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace wg::cli {

struct Ending {
  int status = 0;            // As a shell reports it: 128 and the signal, if one ended it.
  int signal = 0;            // The signal that ended it, if any.
  bool interrupted = false;  // The user asked it to stop.
};

// Calls `tick` several times a second until the program ends. Requests to stop that are sent to this process alone
// are passed on. Throws BadInput if it cannot start.
Ending run_child(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                 const std::function<void()>& tick);

}  // namespace wg::cli
