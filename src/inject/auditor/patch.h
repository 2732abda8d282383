// Points a loaded static runtime's entry points at ours.
#pragma once

#include "inject/auditor/static_runtime.h"

namespace wg::inject {

// `base` is where the loader put the file. If the host refuses, the runtime stays as it is, and stops the run by
// name when it is first used.
void redirect(const std::vector<EntryPoint>& entry_points, u64 base);

}  // namespace wg::inject
