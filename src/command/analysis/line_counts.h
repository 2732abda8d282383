// From the counts of one function's instructions to those of its source lines.
#pragma once

#include "code/debug_info/source_files.h"
#include "code/debug_info/source_line.h"
#include "command/analysis/coverage.h"
#include "records/coverage.h"

namespace wg::analysis {

struct CountedInstruction : records::MappedInstruction {
  debug_info::InlineChain chain;
  u64 arrived = 0, acted = 0;
};

// Adds to what other functions, and other copies of this one, have counted.
void add_function(Coverage& coverage, const std::string& symbol, const std::vector<CountedInstruction>& instructions,
                  debug_info::SourceFiles& sources);

// Whether a line may hold a condition that its author wrote. Division and functions such as sinf have branches too,
// which the compiler gives the line of their caller, and which no test needs to cover.
bool may_hold_condition(std::string_view line);

}  // namespace wg::analysis
