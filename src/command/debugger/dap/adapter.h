// The debugger in an editor, through the Debug Adapter Protocol. Its threads are the warps of the block that is
// stopped.
#pragma once

#include "command/debugger/session/debugger.h"

namespace wg::debugger {

// What a launch request says. Whatever it leaves out is as on the command line.
struct LaunchRequest {
  std::vector<std::string> command;
  std::optional<std::string> gpu;
  std::vector<std::string> nvcc_flags;
  bool checks = false, finds_nan = false;
};

// Serves standard input and output until the client leaves. `prepare` may throw Failure.
int debug_in_editor(const std::function<Setup(const LaunchRequest&)>& prepare);

}  // namespace wg::debugger
