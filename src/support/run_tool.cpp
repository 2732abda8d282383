#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <csignal>

#include "support/diagnostic.h"
#include "support/process.h"

namespace wg {
namespace {

constexpr const char* kLimitVariable = "WARPGLASS_TOOL_TIMEOUT";
constexpr u64 kDefaultLimitSeconds = 1800, kLongestLimitSeconds = 1'000'000;

// What a tool prints is kept in memory: on a full disk, a listing would end early and look whole.
class Capture {
 public:
  Capture() {
    // A program may have closed a standard stream, whose number the tool needs.
    const int made = memfd_create("warpglass-tool", MFD_CLOEXEC);
    descriptor_ = fcntl(made, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (made >= 0) close(made);
    if (descriptor_ < 0)
      throw Stop({"cannot start a tool", "no more files can be opened", "raise the limit on open files (ulimit -n)"});
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { close(descriptor_); }

  int descriptor() const { return descriptor_; }
  std::string content() const {
    std::string all(static_cast<size_t>(std::max<off_t>(lseek(descriptor_, 0, SEEK_END), 0)), '\0');
    size_t done = 0;
    for (ssize_t count = 1; count > 0 && done < all.size(); done += static_cast<size_t>(std::max<ssize_t>(count, 0)))
      count = pread(descriptor_, &all[done], all.size() - done, static_cast<off_t>(done));
    all.resize(done);
    return all;
  }

 private:
  int descriptor_;
};

u64 limit_seconds() {
  const std::optional<std::string> setting = environment(kLimitVariable);
  const std::optional<u64> seconds = setting ? parse_unsigned(*setting) : kDefaultLimitSeconds;
  if (seconds && *seconds >= 1 && *seconds <= kLongestLimitSeconds) return *seconds;
  throw BadInput({text("bad {} '{}'", kLimitVariable, setting.value_or("")), "it is out of range or not a whole number",
                  text("give a number of seconds from 1 to {}", kLongestLimitSeconds)});
}

pid_t start(const std::vector<std::string>& command, const Capture& output, const Capture& errors) {
  std::vector<std::string> variables{"WARPGLASS_FOLLOW=0"};  // Or the auditor would put itself back.
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    if (!variable.starts_with("LD_AUDIT=") && !variable.starts_with("LD_PRELOAD=")) variables.emplace_back(variable);
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&actions, output.descriptor(), STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors.descriptor(), STDERR_FILENO);
  // A device's thread blocks every signal, and the tool should still heed Ctrl-C.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  pid_t child = 0;
  const int error = posix_spawn(&child, command.front().c_str(), &actions, &attributes, c_strings(command).data(),
                                c_strings(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  if (error == 0) return child;
  errno = error;
  throw Stop({text("cannot start {}", command.front()), system_error_text(),
              error == ENOMEM || error == EAGAIN ? "raise the limits on memory and processes" : "reinstall that tool"});
}

// Empty if it had to be killed. A program that reaps every child takes the status from us, which counts as 0: callers
// also check what the tool wrote.
std::optional<int> wait_for(pid_t child, u64 seconds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(seconds);
  pollfd end{static_cast<int>(syscall(SYS_pidfd_open, child, 0)), POLLIN, 0};
  int status = 0;
  bool is_late = false;
  while (waitpid(child, &status, WNOHANG) == 0) {
    is_late = is_late || std::chrono::steady_clock::now() > deadline;
    if (is_late) kill(child, SIGKILL);
    poll(&end, 1, end.fd < 0 ? 2 : 200);  // Before Linux 5.3 there is nothing to poll, and this only sleeps.
  }
  if (end.fd >= 0) close(end.fd);
  return is_late ? std::nullopt : std::optional(status);
}

}  // namespace

ToolResult run_tool(const std::vector<std::string>& command) {
  const u64 seconds = limit_seconds();
  const Capture output, errors;
  const std::optional<int> status = wait_for(start(command, output, errors), seconds);
  if (!status) {
    throw Stop({text("{} did not finish", command.front()), text("it was still running after {} s", seconds),
                text("check that it runs, or allow it more seconds with {}", kLimitVariable)});
  }
  if (WIFSIGNALED(*status)) {
    throw Stop({text("{} failed", command.front()), text("it was ended by a signal: {}", strsignal(WTERMSIG(*status))),
                "check that it runs, and that the machine has memory and disk space to spare"});
  }
  return {WEXITSTATUS(*status) == 0, output.content(), errors.content()};
}

}  // namespace wg
