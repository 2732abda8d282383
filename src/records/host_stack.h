// Where a thread of the program stands. Places are raw here; the command turns them into source lines.
#pragma once

#include <string>
#include <vector>

#include "support/bits.h"

namespace wg::records {

struct HostFrame {
  std::string file;
  u64 offset = 0;  // As the file's own debug information counts.
  u32 line = 0;    // Only a Python frame has a line and a function here.
  std::string function;

  bool is_python() const { return line != 0; }
  bool operator==(const HostFrame&) const = default;
  void fields(auto& visit) { visit(file, offset, line, function); }
};

// A stack as it is quick to take and to compare.
struct RawStack {
  std::vector<u64> calls;  // Innermost first.
  std::string python_traceback;

  auto operator<=>(const RawStack&) const = default;
};

// The calling thread's. In a signal's handler, it starts at the instruction `from`.
RawStack this_stack(u64 from = 0);

// Without our own frames, and with Python's after the others.
std::vector<HostFrame> frames_of(const RawStack& stack);

}  // namespace wg::records
