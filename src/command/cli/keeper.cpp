#include "command/cli/keeper.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "support/diagnostic.h"

namespace wg::cli {
namespace {

constexpr int kCommandHasEnded = SIGUSR1;

// The keeper's first message has the errno of the start, and its second the program's status.
struct Message {
  int value = 0;
  bool is_last = false;  // No process is left.
};

void send(int descriptor, const Message& message) { std::ignore = write(descriptor, &message, sizeof message); }

std::optional<Message> receive(int descriptor) {
  Message message;
  return TEMP_FAILURE_RETRY(read(descriptor, &message, sizeof message)) == sizeof message ? std::optional(message)
                                                                                          : std::nullopt;
}

// Returns false when no child is left.
bool reap(pid_t& program, int to_command) {
  std::optional<int> program_status;
  pid_t ended = 0;
  do {
    int status = 0;
    ended = waitpid(-1, &status, WNOHANG);
    if (ended > 0 && ended == program) program_status = status;
  } while (ended > 0);
  if (program_status) {
    program = 0;
    send(to_command, {*program_status, ended < 0});
  }
  return ended == 0;
}

[[noreturn]] void keep(pid_t command, int to_command, const std::function<pid_t()>& start,
                       const std::function<void()>& tidy) noexcept {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, "wg-keeper");
  prctl(PR_SET_PDEATHSIG, kCommandHasEnded);
  ProcessTree tree;
  pid_t program = start();
  send(to_command, {program < 0 ? errno : 0});
  // The program stays in the command's group, and what is sent to that group must not reach it twice, or end us.
  setsid();
  while (getppid() == command) {
    if (!reap(program, to_command)) _exit(0);
    const int signal = sigwaitinfo(&all, nullptr);
    if (std::ranges::count(kRequestsToStop, signal) == 0) continue;
    for (const pid_t child : program != 0 ? std::set{program} : children_of(getpid())) kill(child, signal);
  }
  tree.kill_all();
  tidy();
  _exit(0);
}

}  // namespace

Keeper::Keeper(const std::function<pid_t()>& start, const std::function<void()>& tidy) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    throw Stop({"cannot start the program", system_error_text(), "raise the limit on open files (ulimit -n)"});
  const pid_t command = getpid();
  id_ = fork();
  if (id_ == 0) keep(command, ends[1], start, tidy);
  start_error_ = id_ < 0 ? errno : 0;
  close(ends[1]);
  descriptor_ = ends[0];
  if (id_ > 0) start_error_ = receive(descriptor_).value_or(Message{}).value;
}

Keeper::~Keeper() {
  heir_.reset();
  close(descriptor_);
  if (id_ < 0) return;
  kill(id_, SIGKILL);
  waitpid(id_, nullptr, 0);
}

void Keeper::listen() {
  pollfd news{descriptor_, POLLIN, 0};
  if (have_all_ended_ || poll(&news, 1, 0) != 1) return;
  if (const std::optional<Message> message = receive(descriptor_)) {
    program_status_ = message->value;
    have_all_ended_ = message->is_last;
  } else {
    kill_all();  // There are none, unless the keeper was killed.
  }
}

void Keeper::pass_on(int signal) const {
  if (id_ > 0) kill(id_, signal);
}

void Keeper::kill_all() {
  if (heir_) heir_->kill_all();
  id_ = -1;
  program_status_ = program_status_.value_or(SIGKILL);
  have_all_ended_ = true;
}

}  // namespace wg::cli
