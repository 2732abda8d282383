#include "cli/child.h"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "cli/process_tree.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::cli {
namespace {

std::vector<std::string> environment_with(const std::map<std::string, std::string>& variables) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!variables.contains({*entry, std::strcspn(*entry, "=")})) entries.emplace_back(*entry);
  }
  for (const auto& [name, value] : variables) entries.push_back(text("{}={}", name, value));
  return entries;
}

// The program is sought on the PATH that it will have, where our nvidia-smi comes first.
std::string located(const std::string& program, const std::map<std::string, std::string>& variables) {
  const auto path = variables.find("PATH");
  if (program.find('/') != std::string::npos || path == variables.end()) return program;
  for (const std::string_view folder : split(path->second, ':')) {
    if (const Path candidate = Path(folder) / program; !folder.empty() && is_executable(candidate)) return candidate;
  }
  return program;
}

pid_t start(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
            const sigset_t& mask) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const std::string& program = command.front();
  errno = posix_spawnp(&child, located(program, variables).c_str(), nullptr, &attributes, c_strings(command).data(),
                       c_strings(environment_with(variables)).data());
  const bool started = errno == 0;
  const std::string cause = system_error_text();
  posix_spawnattr_destroy(&attributes);
  if (started) return child;
  const bool only_here = program.find('/') == std::string::npos && is_executable(program);
  throw BadInput({text("cannot run {}", program), cause,
                  only_here ? text("write ./{} for the program in this folder", program)
                            : "check the path, and that it is an executable or a script that starts with #!"});
}

// Holds back a child's end and requests to stop, so that they can be waited for.
class HeldSignals {
 public:
  HeldSignals() {
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP}) sigaddset(&held_, signal);
    sigprocmask(SIG_BLOCK, &held_, &before_);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the program's status would be lost.
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { sigprocmask(SIG_SETMASK, &before_, nullptr); }

  const sigset_t& before() const { return before_; }
  // Its number is 0 if none came.
  siginfo_t take(std::chrono::nanoseconds patience) const {
    const timespec wait{0, patience.count()};
    siginfo_t signal{};
    return sigtimedwait(&held_, &signal, &wait) > 0 ? signal : siginfo_t{};
  }

 private:
  sigset_t held_{}, before_{};
};

// Orphans that have come to us are reaped on the way.
bool has_ended(pid_t child, int& status) {
  pid_t ended = 0;
  do {
    ended = waitpid(-1, &status, WNOHANG);
  } while (ended > 0 && ended != child);
  return ended != 0;
}

}  // namespace

Ending run_child(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                 const Watch& watch) {
  using Clock = std::chrono::steady_clock;
  constexpr Clock::duration kTick = std::chrono::milliseconds(200);
  const HeldSignals signals;
  std::optional<ProcessTree> tree;
  if (watch.deadline) tree.emplace();
  const pid_t child = start(command, variables, signals.before());

  Ending ending;
  int status = 0;
  while (!has_ended(child, status)) {
    const Clock::duration left = watch.deadline ? *watch.deadline - Clock::now() : kTick;
    if (tree && left <= Clock::duration::zero()) {
      watch.before_killing();
      tree->kill_all();
      return {.status = 128 + SIGKILL, .timed_out = true};
    }
    const siginfo_t signal = signals.take(std::min(left, kTick));
    if (signal.si_signo == 0) watch.tick();
    if (signal.si_signo == 0 || signal.si_signo == SIGCHLD) continue;
    ending.interrupted = true;
    // The terminal signals the whole group, the program included.
    if (signal.si_code != SI_KERNEL) kill(child, signal.si_signo);
  }
  // A request that reached the program first must not cost its report.
  while (const int signal = signals.take({}).si_signo) ending.interrupted = ending.interrupted || signal != SIGCHLD;
  ending.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  ending.status = ending.signal != 0 ? 128 + ending.signal : WEXITSTATUS(status);
  ending.interrupted = ending.interrupted || ending.signal == SIGINT;
  return ending;
}

}  // namespace wg::cli
