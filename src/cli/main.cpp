#include <unistd.h>

#include <csignal>

#include "cli/command.h"
#include "cli/watched_run.h"
#include "records/standing.h"
#include "support/diagnostic.h"
#include "support/files.h"

namespace wg::cli {
namespace {

int fail(const Diagnostic& diagnostic, int status) {
  std::ignore = write_all(STDERR_FILENO, render(diagnostic));
  return status;
}

}  // namespace
}  // namespace wg::cli

int main(int argc, char** argv) {
  // A write past `ulimit -f` then fails like any other. Unlike an ignored signal, a handler does not pass to programs.
  if (std::signal(SIGXFSZ, [](int /*signal*/) {}) == SIG_IGN) std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  try {
    return wg::cli::dispatch({argv + 1, argv + argc});
  } catch (const wg::BadInput& error) {
    return wg::cli::fail(error.diagnostic(), wg::BadInput::kExitStatus);
  } catch (const wg::Stop& error) {
    return wg::cli::fail(error.diagnostic(), wg::Stop::kExitStatus);
  } catch (const wg::cli::TimedOut& error) {
    return wg::cli::fail(error.diagnostic(), wg::records::Timeout::kExitStatus);
  } catch (const std::bad_alloc&) {
    return wg::cli::fail({"the host has run out of memory", "the command was refused more",
                          "free some memory, or raise the limit on it"},
                         wg::Stop::kExitStatus);
  } catch (const std::filesystem::filesystem_error& error) {
    return wg::cli::fail({"cannot use " + error.path1().string(), error.code().message(),
                          "check that it exists, and that its disk has room"},
                         wg::Stop::kExitStatus);
  } catch (const std::exception& error) {
    return wg::cli::fail({"the command failed", error.what(), "report this as a bug"}, wg::Stop::kExitStatus);
  }
}
