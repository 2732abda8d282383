// One run of a program that reports through a spool, and the verdict on how it ended.
#pragma once

#include <map>

#include "command/analysis/run_outcome.h"

namespace wg::cli {

// Our words go to standard error, as standard output is the program's.
void say(std::string_view message);

struct RunRequest {
  std::vector<std::string> command;   // What is started.
  std::vector<std::string> as_given;  // It differs for a .cu file.
  std::map<std::string, std::string> variables;
  Path spool;  // It lies in a scratch folder, which is removed even if the command is killed.
  std::optional<double> timeout;
  analysis::FlawKinds allowed;
  bool tells_refusals = true;  // `check` has them among its findings.
};

// For a command that has nothing to report once the time is up.
class TimedOut : public Failure {
 public:
  using Failure::Failure;
};

// Shows progress, and prints what the processes report: a stop as it happens, and the rest at the end.
analysis::RunOutcome run_watched(RunRequest request);

}  // namespace wg::cli
