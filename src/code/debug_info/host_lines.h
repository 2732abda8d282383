// From addresses in a host binary to lines of source, through libdw.
#pragma once

#include <map>
#include <set>

#include "code/debug_info/source_line.h"
#include "support/files.h"

namespace wg::debug_info {

// Addresses are as the file itself counts them. Without debug information a chain has only a function's name, and an
// address of which nothing is known is left out.
std::map<u64, InlineChain> host_lines(const Path& binary, const std::set<u64>& addresses);

}  // namespace wg::debug_info
