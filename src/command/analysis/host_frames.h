// Which lines and frames of a finding are the user's own, and which only lead from there to the simulator.
#pragma once

#include <map>
#include <optional>

#include "code/debug_info/source_line.h"
#include "records/finding.h"

namespace wg::analysis {

struct StackFrame {
  debug_info::SourceLine source;
  records::HostFrame raw;
};

// Whether a binary is part of the C library, of CUDA, of Python or of its frameworks.
bool is_plumbing(const std::string& binary);

// Drops what lies between the user's call and the simulator, and what calls main.
void drop_plumbing(std::vector<StackFrame>& stack);

// By binary and offset.
using HostLines = std::map<std::string, std::map<u64, debug_info::InlineChain>>;
// The frames at their lines, without the plumbing.
std::vector<StackFrame> placed_stack(const std::vector<records::HostFrame>& frames, HostLines& lines);

// The innermost line of a stack that is the user's own, if any is known.
std::optional<debug_info::SourceLine> own_line_of(const std::vector<records::HostFrame>& stack);

// Whether a Python framework made the call itself, and not an extension that it called.
bool is_made_by_framework(const std::vector<records::HostFrame>& stack);

}  // namespace wg::analysis
