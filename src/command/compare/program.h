// One of the two programs. The command knows how to run it; this folder only says what for.
#pragma once

#include <memory>

#include "command/compare/run.h"
#include "records/instrument_settings.h"

namespace wg::compare {

class Program {
 public:
  virtual ~Program() = default;

  // Runs it for one pass. Returns the spool, which holds the frames of this run alone and the blobs
  // of every run. Throws a Failure unless the program succeeds.
  virtual Path run(records::Pass pass, const records::Focus& focus = {}) = 0;
  // What went wrong in its latest run, though it succeeded. Each follows "because".
  virtual std::vector<std::string> flaws() const = 0;
  // The same source built with more flags, or null if it was not built from source.
  virtual std::unique_ptr<Program> rebuilt(const std::vector<std::string>& flags) const = 0;
  // As the user would type it.
  virtual std::string description() const = 0;
  virtual std::vector<std::string> command() const = 0;
};

}  // namespace wg::compare
