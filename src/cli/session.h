// One run of the user's program on the simulator, for every command that takes one.
#pragma once

#include <map>

#include "cli/command.h"
#include "cli/watched_run.h"

namespace wg::cli {

struct ProgramOptions {
  inject::Settings settings;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> command;
  std::optional<double> timeout;
};

// The machine, --nvcc, --timeout and the program. `name` is the command's.
void declare_program(Options& options, std::string_view name, ProgramOptions& chosen);

class Session {
 public:
  // Throws BadInput if there is no program, or a .cu file does not compile.
  Session(std::string_view name, const ProgramOptions& options);

  // Runs the program with these variables too, and prints what its processes reported and how it ended.
  void run(const std::map<std::string, std::string>& variables = {});

  const Path& spool() const { return spool_; }
  const Path& program() const { return program_; }
  const std::vector<records::Record>& records() const { return outcome_.records; }
  // The program's own, unless a simulation stopped or the time was up.
  int status() const { return outcome_.status; }
  // Whether no signal ended it, and no simulation stopped.
  bool ran_to_end() const { return outcome_.ran_to_end; }

 private:
  ScratchFolder scratch_;
  Path spool_, program_;
  std::string named_program_;
  std::vector<std::string> command_;
  std::map<std::string, std::string> variables_;
  std::optional<double> timeout_;
  WatchedRun outcome_;
};

}  // namespace wg::cli
