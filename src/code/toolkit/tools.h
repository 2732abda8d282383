// Finds NVIDIA's command-line tools. warpglass ships none of them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/files.h"

namespace wg::toolkit {

// Looks at WARPGLASS_<NAME> (which must then be right), the toolkit in CUDA_HOME or CUDA_PATH, PATH, the tools that
// this build was made with, and /usr/local/cuda. In a wheel, NVIDIA's packages beside it compete with those.
std::optional<Path> find_tool(const std::string& name);
// Throws Stop with the way to install it.
Path require_tool(const std::string& name);
// Whether CUDA_HOME or CUDA_PATH is set, or nvcc is on PATH.
bool environment_names_toolkit();
// Changes when the tool does, so that caches keyed by it go stale.
std::string tool_identity(const Path& tool);

// Every libcudart_static.a that belongs to a toolkit on this machine.
std::vector<Path> static_runtime_archives();

}  // namespace wg::toolkit
