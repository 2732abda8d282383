#include <csignal>

#include "command/cli/asked_reports.h"
#include "command/cli/command.h"
#include "command/cli/progress.h"
#include "command/cli/watched_run.h"
#include "records/standing.h"
#include "support/diagnostic.h"

namespace wg::cli {
namespace {

// The message and exit status for the exception that is being handled.
std::pair<Diagnostic, int> current_failure() {
  try {
    throw;
  } catch (const BadInput& error) {
    return {error.diagnostic(), BadInput::kExitStatus};
  } catch (const Stop& error) {
    return {error.diagnostic(), Stop::kExitStatus};
  } catch (const TimedOut& error) {
    return {error.diagnostic(), records::Timeout::kExitStatus};
  } catch (const std::bad_alloc&) {
    return {{"the host has run out of memory", "the command was refused more",
             "free some memory, or raise the limit on it"},
            Stop::kExitStatus};
  } catch (const std::filesystem::filesystem_error& error) {
    return {{"cannot use " + error.path1().string(), error.code().message(),
             "check that it exists, and that its disk has room"},
            Stop::kExitStatus};
  } catch (const std::exception& error) {
    return {{"the command failed", error.what(), "report this as a bug"}, Stop::kExitStatus};
  }
}

int execute(const std::vector<std::string>& arguments) {
  std::optional<AskedReports> reports;
  try {
    reports.emplace(arguments).withdraw();
    const OwnProgress progress;
    return dispatch(arguments);
  } catch (const std::exception&) {
    const auto [diagnostic, status] = current_failure();
    if (reports) reports->fail(diagnostic, status);
    say(render(diagnostic));
    return status;
  }
}

}  // namespace
}  // namespace wg::cli

int main(int argc, char** argv) {
  // A write past `ulimit -f` then fails like any other. Unlike an ignored signal, a handler does not pass to programs.
  if (std::signal(SIGXFSZ, [](int /*signal*/) {}) == SIG_IGN) std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  return wg::cli::execute({argv + 1, argv + argc});
}
