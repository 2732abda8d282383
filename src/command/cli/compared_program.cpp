#include "command/cli/compared_program.h"

#include <fcntl.h>
#include <unistd.h>

#include "command/cli/progress.h"
#include "records/frames.h"
#include "records/settings.h"

namespace wg::cli {
namespace {

// Gives each run the standard streams that the first one had, or streams that show nothing.
class RunStage {
 public:
  explicit RunStage(bool is_quiet) : input_offset_(lseek(STDIN_FILENO, 0, SEEK_CUR)) {
    const int nowhere = is_quiet ? open("/dev/null", O_WRONLY | O_CLOEXEC) : -1;
    if (nowhere < 0) return;
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
      saved_.emplace_back(stream, fcntl(stream, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
      dup2(nowhere, stream);
    }
    close(nowhere);
  }
  RunStage(const RunStage&) = delete;
  RunStage& operator=(const RunStage&) = delete;
  ~RunStage() {
    for (const auto& [stream, copy] : saved_) {
      dup2(copy, stream);
      close(copy);
    }
    if (input_offset_ >= 0) lseek(STDIN_FILENO, input_offset_, SEEK_SET);
  }

 private:
  OwnProgress::Pause pause_;
  off_t input_offset_;
  std::vector<std::pair<int, int>> saved_;
};

void remove_frames(const Path& spool) {
  for (const auto& file : std::filesystem::directory_iterator(spool)) {
    if (file.path().extension() == records::kFramesExtension) std::filesystem::remove(file);
  }
}

}  // namespace

ComparedProgram::ComparedProgram(std::string_view side, ProgramOptions options, records::InstrumentSettings settings,
                                 const native::Card* card, bool is_quiet)
    : side_(side), options_(std::move(options)), settings_(std::move(settings)), is_quiet_(is_quiet) {
  const RunStage stage(is_quiet);
  if (card != nullptr) {
    native_.emplace("compare", options_, *card);
  } else {
    simulated_.emplace("compare", options_);
  }
}

Path ComparedProgram::run(records::Pass pass, const records::Focus& focus) {
  settings_.pass = pass;
  settings_.focus = focus;
  const bool is_again = std::exchange(is_quiet_, true);
  const auto run_in = [&](auto& session) {
    remove_frames(session.spool());
    {
      const RunStage stage(is_again);
      session.run(settings_);
    }
    const analysis::RunOutcome& outcome = session.outcome();
    flaws_.clear();
    for (const analysis::Flaw& flaw : outcome.flaws)
      flaws_.push_back(flaw.diagnostic.what.substr(0, flaw.diagnostic.what.find(",\n")));
    if (outcome.exit_status == 0) return session.spool();
    const std::string what = text("cannot compare {} ({})", side_, description());
    if (!session.records().empty() && session.records().back().timeout) {
      const Diagnostic& timeout = session.records().back().diagnostic;
      throw TimedOut({text("{}: it {}", what, timeout.what), timeout.cause, timeout.remedy});
    }
    if (outcome.exit_status == Stop::kExitStatus && !outcome.flaws.empty())
      throw Stop(is_again ? outcome.flaws.front().diagnostic
                          : Diagnostic{what, outcome.why_unsound(), "see the message above"});
    const std::string when = pass == records::Pass::kSchedule
                                 ? " under a second schedule, so its result is schedule-dependent"
                             : is_again ? " when it ran again"
                                        : "";
    throw BadInput({what, text("it ended with status {}{}", session.status(), when),
                    pass == records::Pass::kSchedule ? "look for a race with warpglass check"
                    : is_again
                        ? "make it repeatable: compare runs it several times, and only a file can give its input twice"
                        : "make it succeed: a run that fails proves nothing"});
  };
  return native_ ? run_in(*native_)
                 : run_in(simulated_.value());  // NOLINT(bugprone-unchecked-optional-access): one of the two is set.
}

std::unique_ptr<compare::Program> ComparedProgram::rebuilt(const std::vector<std::string>& flags) const {
  if (native_ || !options_.command.front().ends_with(".cu")) return nullptr;
  ProgramOptions options = options_;
  for (const std::string& flag : flags) {
    // nvcc refuses an option that is given twice.
    const std::string name = flag.substr(1, flag.find('='));
    std::erase_if(options.nvcc_flags,
                  [&](const std::string& old) { return old.starts_with("-" + name) || old.starts_with("--" + name); });
    options.nvcc_flags.push_back(flag);
  }
  return std::make_unique<ComparedProgram>(side_, options, settings_, nullptr, true);
}

std::string ComparedProgram::description() const {
  return joined(options_.command, " ") +
         (options_.nvcc_flags.empty() ? "" : ", built with " + joined(options_.nvcc_flags, " "));
}

}  // namespace wg::cli
