// A place in source, and whose source it is.
#pragma once

#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::debug_info {

struct SourceLine {
  std::string file;  // Empty if unknown.
  u32 line = 0;
  std::string function;  // Only the host's.

  auto operator<=>(const SourceLine&) const = default;
};

// A line, and then each call through which it was inlined.
using InlineChain = std::vector<SourceLine>;

// Whether the user would edit it: it is no header of NVIDIA's or of the system, and in no framework.
bool is_own(const SourceLine& line);

// The line that a report names: the innermost of the user's own, or, in code that is all a library's, the innermost.
SourceLine line_to_name(const InlineChain& chain);

}  // namespace wg::debug_info
