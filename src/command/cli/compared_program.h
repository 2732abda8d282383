// One of the two programs of `compare`, which runs several times.
#pragma once

#include "command/cli/native_session.h"
#include "command/compare/program.h"

namespace wg::cli {

class ComparedProgram final : public compare::Program {
 public:
  // It runs on `card`, if that is not null. `settings` are for every pass.
  ComparedProgram(std::string_view side, ProgramOptions options, records::InstrumentSettings settings,
                  const native::Card* card, bool is_quiet = false);

  Path run(records::Pass pass, const records::Focus& focus) override;
  std::vector<std::string> flaws() const override { return flaws_; }
  std::unique_ptr<Program> rebuilt(const std::vector<std::string>& flags) const override;
  std::string description() const override;
  std::vector<std::string> command() const override { return options_.command; }

 private:
  std::string_view side_;
  ProgramOptions options_;
  records::InstrumentSettings settings_;
  std::optional<Session> simulated_;
  std::optional<NativeSession> native_;
  std::vector<std::string> flaws_;
  bool is_quiet_;  // Only its first run is shown.
};

}  // namespace wg::cli
