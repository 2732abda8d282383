#include "command/debugger/session/inferior.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

// The terminal sends Ctrl-C to the program too, and it is meant for the debugger alone.
[[noreturn]] void become_runner(pid_t debugger, const Inferior::Runner& runner, const std::string& socket) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != debugger) _exit(Stop::kExitStatus);
  std::ignore = std::signal(SIGINT, SIG_IGN);
  std::ignore = std::signal(SIGPIPE, SIG_DFL);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  _exit(runner(socket));
}

}  // namespace

Inferior::Inferior(const Runner& runner, Planner planner, const std::vector<Attention>& attentions)
    : planner_(std::move(planner)), attentions_(attentions) {
  std::array<int, 2> ends{};
  const pid_t debugger = getpid();
  runner_ = pipe2(ends.data(), O_CLOEXEC) == 0 ? fork() : -1;
  if (runner_ < 0)
    throw Stop({"cannot start the program", system_error_text(), "raise the limits on processes and open files"});
  if (runner_ == 0) become_runner(debugger, runner, listener_.name());
  close(ends[1]);
  runner_pipe_ = Descriptor(ends[0]);
}

// The runner's keeper holds the pipe too, until it has ended all that the program started.
Inferior::~Inferior() {
  if (runner_ == 0) return;
  kill(runner_, SIGKILL);
  waitpid(runner_, nullptr, 0);
  constexpr int kPatienceMilliseconds = 10'000;
  pollfd end{runner_pipe_.number(), POLLIN, 0};
  TEMP_FAILURE_RETRY(poll(&end, 1, kPatienceMilliseconds));
}

const Inferior::Process& Inferior::current() const {
  if (current_ == nullptr) throw wire::Refusal("the process has ended");
  return *current_;
}

wire::Connection& Inferior::line() {
  if (current_ == nullptr) throw wire::Closed();
  return current_->connection;
}

std::vector<bool> Inferior::poll_with_attentions(const std::vector<int>& descriptors) const {
  std::vector<pollfd> sources;
  sources.reserve(descriptors.size() + attentions_.size());
  for (const int descriptor : descriptors) sources.push_back({descriptor, POLLIN, 0});
  for (const Attention& attention : attentions_) sources.push_back({attention.descriptor, POLLIN, 0});
  poll(sources.data(), sources.size(), -1);
  for (size_t index = 0; index < attentions_.size(); ++index) {
    if (sources[descriptors.size() + index].revents != 0) attentions_[index].attend();
  }
  std::vector<bool> are_readable(descriptors.size());
  for (size_t index = 0; index < descriptors.size(); ++index) are_readable[index] = sources[index].revents != 0;
  return are_readable;
}

void Inferior::await_answer() {
  while (!poll_with_attentions({line().descriptor()}).front()) continue;
}

std::optional<wire::Halt> Inferior::hear(Process& process) {
  current_ = &process;
  auto event = process.connection.receive<wire::Event>();
  if (auto* const halt = std::get_if<wire::Halt>(&event)) return std::move(*halt);
  if (const auto* arrival = std::get_if<wire::Arrival>(&event))
    process.connection.send(wire::Request(planner_(arrival->launch)));
  if (const auto* hello = std::get_if<wire::Hello>(&event)) {
    process.id = hello->process;
    process.spool = hello->spool;
    if (is_interrupted_) process.connection.send(wire::Request(wire::Nudge{true}));
  }
  return std::nullopt;
}

Inferior::Outcome Inferior::wait() {
  gives_up_ = false;
  while (!gives_up_) {
    std::vector<int> descriptors{runner_pipe_.number(), listener_.descriptor()};
    for (const Process& process : processes_) descriptors.push_back(process.connection.descriptor());
    const std::vector<bool> are_readable = poll_with_attentions(descriptors);

    size_t index = 2;
    for (auto process = processes_.begin(); process != processes_.end(); ++index) {
      try {
        if (std::optional<wire::Halt> halt = are_readable[index] ? hear(*process) : std::nullopt)
          return std::move(*halt);
        ++process;
      } catch (const wire::Closed&) {
        current_ = nullptr;
        process = processes_.erase(process);
      }
    }
    if (std::optional<wire::Connection> connection = are_readable[1] ? listener_.accept() : std::nullopt)
      processes_.push_back({std::move(*connection)});
    if (are_readable[0]) {
      int status = 0;
      waitpid(std::exchange(runner_, 0), &status, 0);
      return Ended{WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status)};
    }
  }
  return StillRunning{};
}

// One that has ended is noticed when it is next waited for.
void Inferior::resume(const wire::Resume& order) {
  try {
    line().send(wire::Request(order));
  } catch (const wire::Closed&) {
    current_ = nullptr;
  }
}

void Inferior::nudge_all(const wire::Nudge& nudge) {
  for (Process& process : processes_) {
    try {
      process.connection.send(wire::Request(nudge));
    } catch (const wire::Closed&) {  // As above.
    }
  }
}

void Inferior::interrupt() {
  is_interrupted_ = true;
  nudge_all({true});
}

}  // namespace wg::debugger
