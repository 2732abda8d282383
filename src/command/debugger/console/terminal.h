// The debugger at a terminal, or in a script.
#pragma once

#include "command/debugger/session/debugger.h"

namespace wg::debugger {

struct Script {
  std::vector<std::string> files, commands;
  bool is_all = false;  // Nothing is read after them.
};

// Returns the exit status.
int debug_at_terminal(Setup setup, const Script& script);

}  // namespace wg::debugger
