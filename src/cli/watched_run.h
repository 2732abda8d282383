// One run of a program that reports through a spool, and the verdict on how it ended.
#pragma once

#include <map>

#include "records/spool.h"

namespace wg::cli {

// Our words go to standard error, as standard output is the program's.
void say(std::string_view message);

struct WatchedRun {
  std::vector<records::Record> records;
  int status = 0;
  bool ran_to_end = false;
};

// For a command that has nothing to report once the time is up.
class TimedOut : public Failure {
 public:
  using Failure::Failure;
};

// Shows progress, and then prints what the processes reported. `name` is the program as the user gave it.
WatchedRun run_watched(const std::vector<std::string>& command, std::string_view name,
                       std::map<std::string, std::string> variables, const Path& spool, std::optional<double> timeout);

}  // namespace wg::cli
