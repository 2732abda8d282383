#include "command/cli/child.h"

#include <poll.h>
#include <spawn.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "command/cli/keeper.h"
#include "command/cli/orphans.h"
#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Clock::duration kTick = std::chrono::milliseconds(200);
// Helpers such as Python's resource tracker end soon after their parent.
constexpr Clock::duration kOrphansGrace = std::chrono::seconds(5), kInterruptedGrace = std::chrono::seconds(1);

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

// Returns -1, and sets errno, if it cannot.
pid_t start(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
            const sigset_t& mask) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &mask);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const std::string& program = command.front();
  const int error = posix_spawnp(&child, located(program, variables).c_str(), nullptr, &attributes,
                                 c_strings(command).data(), c_strings(environment_with(variables)).data());
  posix_spawnattr_destroy(&attributes);
  errno = error;
  return error == 0 ? child : -1;
}

BadInput cannot_run(const std::string& program, int error) {
  const bool only_here = program.find('/') == std::string::npos && is_executable(program);
  errno = error;
  const std::string cause = system_error_text();
  return BadInput({text("cannot run {}", program), cause,
                   only_here ? text("write ./{} for the program in this folder", program)
                             : "check the path, and that it is an executable or a script that starts with #!"});
}

// Holds back requests to stop, so that they can be waited for.
class HeldSignals {
 public:
  explicit HeldSignals(bool minds_interrupts) {
    sigset_t held;
    sigemptyset(&held);
    for (const int signal : kRequestsToStop) sigaddset(&held, signal);
    if (!minds_interrupts) sigdelset(&held, SIGINT);
    sigprocmask(SIG_BLOCK, &held, &before_);
    descriptor_ = signalfd(-1, &held, SFD_CLOEXEC | SFD_NONBLOCK);
    std::ignore = std::signal(SIGCHLD, SIG_DFL);  // Were it ignored, the program's status would be lost.
  }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() {
    close(descriptor_);
    sigprocmask(SIG_SETMASK, &before_, nullptr);
  }

  const sigset_t& before() const { return before_; }
  int descriptor() const { return descriptor_; }
  std::optional<signalfd_siginfo> take() const {
    signalfd_siginfo signal{};
    return read(descriptor_, &signal, sizeof signal) > 0 ? std::optional(signal) : std::nullopt;
  }

 private:
  sigset_t before_{};
  int descriptor_;
};

class Supervision {
 public:
  Supervision(const HeldSignals& signals, Keeper& keeper, const Watch& watch)
      : signals_(signals), keeper_(keeper), watch_(watch) {}

  analysis::Ending to_the_end() {
    while (!keeper_.program_status()) wait();
    const int status = keeper_.program_status().value_or(0);
    ending_.signal = WIFSIGNALED(status) && !ending_.timed_out ? WTERMSIG(status) : 0;
    ending_.status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    ending_.interrupted = ending_.interrupted || ending_.signal == SIGINT;
    if (watch_.minds_orphans) wait_for_orphans();
    if (ending_.interrupted) end_the_rest();
    take_requests();  // One that reached the program first must not cost its report.
    return ending_;
  }

 private:
  void take_requests() {
    while (const std::optional<signalfd_siginfo> signal = signals_.take()) {
      ending_.interrupted = true;
      // The terminal signals the whole group, the program included.
      if (signal->ssi_code != SI_KERNEL) keeper_.pass_on(static_cast<int>(signal->ssi_signo));
    }
  }

  // For anything to happen, or a tick at most.
  void wait() {
    const Clock::duration left = watch_.deadline ? *watch_.deadline - Clock::now() : kTick;
    if (left <= Clock::duration::zero()) {
      watch_.before_killing();
      keeper_.kill_all();
      ending_.timed_out = true;
      return;
    }
    std::array<pollfd, 3> sources{
        {{signals_.descriptor(), POLLIN, 0}, {keeper_.descriptor(), POLLIN, 0}, {watch_.descriptor, POLLIN, 0}}};
    const timespec patience{0, std::chrono::nanoseconds(std::min(left, kTick)).count()};
    ppoll(sources.data(), sources.size(), &patience, nullptr);
    take_requests();
    keeper_.listen();
    if (!keeper_.have_all_ended()) watch_.tick();
  }

  void wait_for_orphans() {
    const Clock::time_point end = Clock::now() + kOrphansGrace;
    while (!keeper_.have_all_ended() && !ending_.interrupted) {
      std::vector<std::string> orphans = orphans_under(keeper_.id());
      // One may have started another and ended while they were listed.
      if (orphans.empty() && orphans_under(keeper_.id()).empty()) return;
      if (!orphans.empty() && Clock::now() >= end) {
        ending_.orphans = std::move(orphans);
        return;
      }
      wait();
    }
  }

  void end_the_rest() {
    const Clock::time_point end = Clock::now() + kInterruptedGrace;
    keeper_.pass_on(SIGTERM);
    while (!keeper_.have_all_ended() && Clock::now() < end) wait();
    keeper_.kill_all();
  }

  const HeldSignals& signals_;
  Keeper& keeper_;
  const Watch& watch_;
  analysis::Ending ending_;
};

}  // namespace

analysis::Ending run_child(const std::vector<std::string>& command, const std::map<std::string, std::string>& variables,
                           const Watch& watch) {
  const HeldSignals signals(watch.minds_interrupts);
  Keeper keeper([&] { return start(command, variables, signals.before()); }, watch.tidy);
  if (keeper.start_error() != 0) throw cannot_run(command.front(), keeper.start_error());
  return Supervision(signals, keeper, watch).to_the_end();
}

}  // namespace wg::cli
