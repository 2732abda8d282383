// Runs other programs.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace wg {

struct ToolResult {
  bool succeeded = false;
  std::string output, errors;
};

// Runs a tool to its end, outside the simulation. Safe inside a user's process: it uses no shell, no fork handlers
// and none of that process's standard streams. Throws Stop if a signal ends the tool, or it outlasts
// WARPGLASS_TOOL_TIMEOUT: it has then not judged its input.
ToolResult run_tool(const std::vector<std::string>& command);

bool is_executable(const Path& path);

// The null-terminated array that exec wants. It points into `strings`.
std::vector<char*> c_strings(const std::vector<std::string>& strings);

}  // namespace wg
