// The calling thread's Python frames. The other end is python/site/warpglass_hooks/stacks.py.
#pragma once

#include "records/host_stack.h"

namespace wg::records {

// Whether this is a Python process in which our hooks have run.
bool has_python_hooks();

// As Python's faulthandler prints it. Empty in any other process.
std::string python_traceback();

// Innermost first.
std::vector<HostFrame> parse_traceback(std::string_view traceback);

}  // namespace wg::records
