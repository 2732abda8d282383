// One run of a program that reports through a spool, and the verdict on how it ended.
#pragma once

#include <map>

#include "command/analysis/check_run.h"

namespace wg::cli {

// Our words go to standard error, as standard output is the program's.
void say(std::string_view message);

// Reads the findings after a bookmark, and leaves out those that the user does not want.
using Judge = std::function<analysis::CheckRun(const analysis::RunOutcome& outcome, records::Bookmark& bookmark)>;

struct RunRequest {
  // Whether a record gets no message of its own. Where findings are reported, refusals are among them.
  bool is_passed_over(const records::Record& record, bool reports_findings) const;
  // The program whose processes the messages of these records need not name; empty if they name each.
  std::string unnamed_program(const std::vector<records::Record>& records) const;

  std::vector<std::string> command;   // What is started.
  std::vector<std::string> as_given;  // It differs for a .cu file.
  std::map<std::string, std::string> variables;
  Path spool;  // It lies in a scratch folder, which is removed even if the command is killed.
  std::optional<double> timeout;
  analysis::FlawKinds allowed;
  bool hands_over = false;  // A process may take records over. So none is told before the end.
  Judge judge;              // Only `check` has one.
};

// For a command that has nothing to report once the time is up.
class TimedOut : public Failure {
 public:
  using Failure::Failure;
};

// Shows progress, and prints what the processes report: a stop as it happens, and the rest at the end.
analysis::RunOutcome run_watched(RunRequest request);

}  // namespace wg::cli
