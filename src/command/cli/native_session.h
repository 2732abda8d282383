// Runs the user's program on the machine's real GPU, with the library that reports on it.
#pragma once

#include "command/cli/session.h"
#include "in_program/native/card.h"

namespace wg::cli {

// Whether the user chose --gpu native. Throws BadInput if other settings describe a simulated machine.
bool wants_native(const inject::Settings& settings);

// As Session.
class NativeSession {
 public:
  NativeSession(std::string_view name, const ProgramOptions& options, const native::Card& card);

  void run(const records::InstrumentSettings& settings);

  const Path& spool() const { return built_.spool(); }
  const analysis::RunOutcome& outcome() const { return outcome_; }
  const std::vector<records::Record>& records() const { return outcome_.records; }
  int status() const { return outcome_.exit_status; }

 private:
  Session built_;  // It compiles a .cu file and owns the spool, and never runs.
  analysis::RunOutcome outcome_;
};

}  // namespace wg::cli
