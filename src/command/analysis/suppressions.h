// Findings that the user has accepted. docs/check.md gives the file's format.
#pragma once

#include "command/analysis/check_run.h"

namespace wg::analysis {

struct Suppression {
  std::string kind;  // Or "*".
  std::string pattern;

  // The pattern may match a kernel, a function, a file or a `file:line` of any party, or of the allocation.
  bool covers(const PlacedFinding& finding) const;
};

// Throws BadInput, naming the line.
std::vector<Suppression> parse_suppressions(std::string_view content, std::string_view path);

}  // namespace wg::analysis
