// One run of the user's program on the simulator, for every command that takes one.
#pragma once

#include <map>

#include "command/cli/command.h"
#include "command/cli/watched_run.h"
#include "records/instrument_settings.h"

namespace wg::cli {

struct ProgramOptions {
  inject::Settings settings;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> command;
  std::optional<double> timeout;
  std::vector<std::string> allowed;  // Lists of kinds of flaw.
  // For the pytest plugin. The program may take records over, and is then the one to report them. Coverage is counted
  // too, and kept in a folder for `coverage --from-counts`.
  bool hands_over = false;
  std::optional<std::string> counts_folder;
};

// The machine, --nvcc, --timeout, --allow and the program. `name` is the command's.
void declare_program(Options& options, std::string_view name, ProgramOptions& chosen);

class Session {
 public:
  // Throws BadInput if there is no program, or a .cu file does not compile.
  Session(std::string_view name, const ProgramOptions& options);

  // Runs the program with these instruments and variables too, and prints what its processes reported and how it ended.
  void run(records::InstrumentSettings instruments = {}, const std::map<std::string, std::string>& variables = {});

  // How the questions of the program are answered, for a command that has findings.
  void judge_by(Judge judge) { request_.judge = std::move(judge); }

  const Path& spool() const { return request_.spool; }
  Path program() const { return request_.command.front(); }
  const RunRequest& request() const { return request_; }
  // Of the latest run. A verdict may be a pass only if it is sound.
  const analysis::RunOutcome& outcome() const { return outcome_; }
  const std::vector<records::Record>& records() const { return outcome_.records; }
  int status() const { return outcome_.exit_status; }

 private:
  std::string name_;
  gpus::MachineChoices machine_;
  std::optional<Path> counts_folder_;
  ScratchFolder scratch_;
  RunRequest request_;
  analysis::RunOutcome outcome_;
};

}  // namespace wg::cli
