// The findings of all the processes of a run, at their source lines, with duplicates merged.
#pragma once

#include "command/analysis/host_frames.h"
#include "command/analysis/run_outcome.h"

namespace wg::analysis {

struct PlacedParty {
  records::Party party;
  debug_info::InlineChain device;              // Empty for the host, and without line information.
  std::vector<debug_info::InlineChain> calls;  // Of the party's, those that have lines.
  std::vector<StackFrame> stack;

  // The line that the user would edit: the innermost that is the user's own.
  const debug_info::SourceLine* own_device_line() const;
  const debug_info::SourceLine* own_host_line() const;
};

struct PlacedFinding {
  records::FindingKind kind{};
  std::string summary, remedy;
  std::vector<PlacedParty> parties, memory;
  std::vector<std::string> commands;

  std::string_view kind_name() const { return records::kFindingNames.at(static_cast<size_t>(kind)); }
  // The parties' own lines in kernels and the own lines that lead to them, then the calls that queued them, then where
  // the memory was made and freed.
  std::vector<debug_info::SourceLine> locations() const;
};

struct CheckRun {
  std::vector<PlacedFinding> findings;
  std::vector<Diagnostic> limits;          // Why some may be missing.
  std::vector<Diagnostic> blind_spots;     // Kinds of bug that the program has hidden. They leave the check complete.
  std::map<std::string, size_t> forgiven;  // How many pairs of places each rule, or known defect, has let pass.
  std::vector<std::string> warnings;       // Of libraries' defects that may do harm.
  size_t suppressed = 0;
  size_t of_other_tools = 0;  // Findings that --tool leaves out, leaks aside.
  bool saw_device = false;

  // What the verdict does not cover, though the check be complete. Empty if nothing.
  std::string omissions() const;
};

// Of the findings after the bookmark, which moves past them.
CheckRun read_check(const Path& spool, records::Bookmark& bookmark, const RunOutcome& outcome);

}  // namespace wg::analysis
