// One run of the user's program on the simulator, for every command that takes one.
#pragma once

#include <map>

#include "cli/child.h"
#include "cli/command.h"
#include "records/spool.h"

namespace wg::cli {

struct ProgramOptions {
  inject::Settings settings;
  std::vector<std::string> nvcc_flags;
  std::vector<std::string> command;
};

// The machine, --nvcc and the program. `name` is the command's.
void declare_program(Options& options, std::string_view name, ProgramOptions& chosen);

// Our words go to standard error, as standard output is the program's.
void say(std::string_view message);

class Session {
 public:
  // Throws BadInput if there is no program, or a .cu file does not compile.
  Session(std::string_view name, const ProgramOptions& options);

  // Runs the program with these variables too, and prints what its processes reported and how it ended.
  void run(const std::map<std::string, std::string>& variables = {});

  const Path& spool() const { return spool_; }
  const Path& program() const { return program_; }
  const std::vector<records::Record>& records() const { return records_; }
  // The program's own, unless a simulation stopped.
  int status() const { return status_; }
  // Whether no signal ended it, and no simulation stopped.
  bool ran_to_end() const { return ran_to_end_; }

 private:
  ScratchFolder scratch_;
  Path spool_, program_;
  std::string named_program_;
  std::vector<std::string> command_;
  std::map<std::string, std::string> variables_;
  std::vector<records::Record> records_;
  int status_ = 0;
  bool ran_to_end_ = false;
};

}  // namespace wg::cli
