// The session's course, and the requests that move the program.
#include "command/debugger/dap/server.h"

#include <fcntl.h>
#include <poll.h>

#include <csignal>

#include "command/debugger/session/phrases.h"
#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

using Reason = wire::Halt::Reason;
using RunState = Debugger::State;

Descriptor private_copy(int descriptor) { return Descriptor(fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1)); }

Json capabilities() {
  Json all;
  for (const char* name : {"ConfigurationDoneRequest", "FunctionBreakpoints", "ConditionalBreakpoints",
                           "HitConditionalBreakpoints", "EvaluateForHovers", "StepBack", "DataBreakpoints",
                           "SteppingGranularity", "TerminateRequest", "CompletionsRequest"})
    all[text("supports{}", name)] = true;
  return all;
}

const char* reason_for(Reason reason) {
  switch (reason) {
    case Reason::kBreakpoint:
    case Reason::kTrap: return "breakpoint";
    case Reason::kWatchpoint: return "data breakpoint";
    case Reason::kFault:
    case Reason::kFinding: return "exception";
    case Reason::kInterrupt: return "pause";
    case Reason::kStartOfHistory: return "entry";
    default: return "step";
  }
}

}  // namespace

// From here on, whatever this process and its children write to their own streams becomes an event.
Server::Server(std::function<Setup(const LaunchRequest&)> prepare)
    : prepare_(std::move(prepare)),
      channel_(private_copy(STDIN_FILENO), private_copy(STDOUT_FILENO)),
      streams_{{{"stdout"}, {"stderr"}}} {
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
  const Descriptor nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  dup2(nothing.number(), STDIN_FILENO);
  dup2(nothing.number(), STDOUT_FILENO);
  for (Stream& stream : streams_) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0)
      throw Stop({"cannot start", system_error_text(), "raise the limit on open files (ulimit -n)"});
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    stream.ours = Descriptor(ends[0]);
    stream.theirs = Descriptor(ends[1]);
  }
}

Debugger& Server::debugger() {
  if (!debugger_) throw Refusal("no program has been launched");
  return *debugger_;
}

void Server::forward(Stream& stream) {
  std::array<char, 64 * kKiB> buffer{};
  const ssize_t count = read(stream.ours.number(), buffer.data(), buffer.size());
  if (count <= 0) return;
  std::string words = std::exchange(stream.partial, "") + std::string(buffer.data(), static_cast<size_t>(count));
  size_t last = words.size() - 1;
  while (last > 0 && std::countl_one(static_cast<u8>(words[last])) == 1) --last;
  if (static_cast<size_t>(std::countl_one(static_cast<u8>(words[last]))) > words.size() - last) {
    stream.partial = words.substr(last);
    words.resize(last);
  }
  channel_.output(stream.category, words);
}

// While the program runs. Any other request is seen to as soon as the wait can be left.
void Server::attend() {
  channel_.receive();
  for (auto request = channel_.requests.begin(); request != channel_.requests.end();) {
    const Json& command = request->at("command");
    if (command == "pause" || command == "disconnect" || command == "terminate") debugger().interrupt();
    if (command == "pause") channel_.respond(*request, nullptr);
    request = command == "pause" ? channel_.requests.erase(request) : std::next(request);
  }
  if (channel_.has_ended()) debugger().interrupt();
  if (channel_.has_ended() || !channel_.requests.empty()) debugger().give_up_waiting();
}

void Server::serve() {
  while (!is_over_ && (!channel_.has_ended() || !channel_.requests.empty())) {
    if (!channel_.requests.empty()) {
      const Json request = std::move(channel_.requests.front());
      channel_.requests.pop_front();
      handle(request);
    } else if (debugger_ && debugger_->state() == RunState::kRunning) {
      move(nullptr, [&] { debugger().go_on(Direction::kForward); });
    } else {
      std::array<pollfd, 3> sources{{{channel_.descriptor(), POLLIN, 0},
                                     {streams_[0].ours.number(), POLLIN, 0},
                                     {streams_[1].ours.number(), POLLIN, 0}}};
      poll(sources.data(), sources.size(), -1);
      for (Stream& stream : streams_) forward(stream);
      if (sources[0].revents != 0) channel_.receive();
    }
  }
}

void Server::handle(const Json& request) {
  using Handler = Json (Server::*)(const Json&);
  static const std::map<std::string, Handler> kQuestions{{"setBreakpoints", &Server::set_breakpoints},
                                                         {"setFunctionBreakpoints", &Server::set_function_breakpoints},
                                                         {"dataBreakpointInfo", &Server::data_breakpoint_info},
                                                         {"setDataBreakpoints", &Server::set_data_breakpoints},
                                                         {"threads", &Server::threads},
                                                         {"stackTrace", &Server::stack_trace},
                                                         {"scopes", &Server::scopes},
                                                         {"variables", &Server::variables},
                                                         {"completions", &Server::completions}};
  const std::string command = request.at("command");
  const Json& arguments = request.at("arguments");
  try {
    const bool is_fine = arguments.value("granularity", "") == "instruction";
    const Stride over = is_fine ? Stride::kOverInstruction : Stride::kOverLine;
    if (command == "evaluate") return evaluate(request);
    if (const auto question = kQuestions.find(command); question != kQuestions.end())
      return channel_.respond(request, (this->*question->second)(arguments));
    if (command == "continue" || command == "reverseContinue") {
      debugger().halt();
      return move(request,
                  [&] { debugger().go_on(command == "continue" ? Direction::kForward : Direction::kBackward); });
    }
    if (command == "next" || command == "stepBack")
      return step(request, over, command == "next" ? Direction::kForward : Direction::kBackward);
    if (command == "stepIn")
      return step(request, is_fine ? Stride::kIntoInstruction : Stride::kIntoLine, Direction::kForward);
    if (command == "stepOut") return step(request, Stride::kOut, Direction::kForward);

    Json body;
    if (command == "initialize") {
      first_line_ = arguments.value("linesStartAt1", true) ? 1 : 0;
      body = capabilities();
    } else if (command == "launch") {
      body = launch(arguments);
    } else if (command == "configurationDone") {
      is_configured_ = true;
    } else if (command == "disconnect" || command == "terminate") {
      if (debugger_) debugger_->kill();
      is_over_ = command == "disconnect";
    } else if (command == "pause") {
      debugger().interrupt();
    } else if (command != "setExceptionBreakpoints") {
      throw Refusal(text("the request {} is not supported", command));
    }
    channel_.respond(request, std::move(body));
    if (command == "launch") channel_.event("initialized");
    if (command == "terminate") channel_.event("terminated");
    start_if_ready();
  } catch (const Refusal& refusal) {
    channel_.refuse(request, refusal.what());
  } catch (const Failure& failure) {
    channel_.refuse(request, render(failure.diagnostic()));
  } catch (const Json::exception& error) {
    channel_.refuse(request, text("the arguments of {} are malformed: {}", command, error.what()));
  }
}

Json Server::launch(const Json& arguments) {
  if (debugger_) throw Refusal("a program has been launched already");
  LaunchRequest request{.nvcc_flags = arguments.value("nvcc", std::vector<std::string>()),
                        .checks = arguments.value("check", false),
                        .finds_nan = arguments.value("nan", false)};
  if (arguments.contains("program")) {
    request.command = arguments.value("args", std::vector<std::string>());
    request.command.insert(request.command.begin(), arguments.at("program"));
  }
  if (arguments.contains("gpu")) request.gpu = arguments.at("gpu");
  if (const std::string folder = arguments.value("cwd", "."); chdir(folder.c_str()) != 0)
    throw Refusal(text("the folder {} cannot be entered: {}", folder, system_error_text()));
  for (const auto& [name, value] : arguments.value("env", std::map<std::string, std::string>()))
    setenv(name.c_str(), value.c_str(), 1);

  const Say say = [this](std::string_view words) {
    if (captured_ != nullptr) captured_->append(words);
    if (captured_ == nullptr && !words.empty()) channel_.output("console", words);
  };
  debugger_.emplace(prepare_(request), say);
  console_.emplace(*debugger_, say);
  debugger_->attentions.push_back({channel_.descriptor(), [this] { attend(); }});
  for (Stream& stream : streams_)
    debugger_->attentions.push_back({stream.ours.number(), [this, &stream] { forward(stream); }});
  debugger_->in_runner = [this] {
    channel_.close();
    dup2(streams_[0].theirs.number(), STDOUT_FILENO);
    dup2(streams_[1].theirs.number(), STDERR_FILENO);
  };
  if (arguments.value("stopOnEntry", false))
    debugger_->breakpoints().add({.location = {.function = "*"}, .is_temporary = true});
  return nullptr;
}

void Server::start_if_ready() {
  if (debugger_ && is_configured_ && !is_over_ && !has_started_) {
    has_started_ = true;
    move(nullptr, [&] { debugger().run(std::nullopt); });
  }
}

// The response comes first. If the move then fails, the program has stopped again where it was.
void Server::move(const Json& request, const std::function<void()>& motion) {
  if (!request.is_null())
    channel_.respond(request, request.at("command") == "continue" ? Json{{"allThreadsContinued", true}} : Json());
  places_.clear();
  containers_.clear();
  try {
    motion();
  } catch (const Refusal& refusal) {
    channel_.output("console", text("Nothing moved, as {}.\n", refusal.what()));
  }
  announce();
}

void Server::step(const Json& request, Stride stride, Direction direction) {
  const wire::Thread thread = thread_with(request.at("arguments").at("threadId"));
  move(request, [&] {
    if (debugger().focus() && debugger().focus() != thread) debugger().focus_on(thread);
    debugger().select(0);
    // A kernel with no lines is stepped by instructions.
    const bool has_lines = debugger().halt().launch.has_lines || stride == Stride::kOut;
    debugger().step(has_lines                     ? stride
                    : stride == Stride::kIntoLine ? Stride::kIntoInstruction
                                                  : Stride::kOverInstruction,
                    direction);
    // An editor has nowhere to show a thread that has exited, so the launch goes on.
    const bool has_exited = debugger().state() == RunState::kHalted && debugger().frames().empty();
    if (has_exited && direction == Direction::kForward) debugger().go_on(direction);
  });
}

void Server::announce() {
  for (Stream& stream : streams_) forward(stream);
  announce_points();
  if (debugger().state() == RunState::kRunning) return;
  if (debugger().state() != RunState::kHalted) {
    channel_.event("exited", {{"exitCode", debugger().exit_status()}});
    return channel_.event("terminated");
  }
  const wire::Halt& halt = debugger().halt();
  Json body{{"reason", reason_for(halt.reason)},
            {"threadId", id_of(debugger().focus().value_or(wire::Thread{}))},
            {"allThreadsStopped", true}};
  if (const std::string words = word_halt(debugger()); !words.empty()) {
    channel_.output("console", words);
    body["text"] = words;
  }
  for (const Point& point : debugger().points_hit()) body["hitBreakpointIds"].push_back(point.number);
  channel_.event("stopped", std::move(body));
}

int debug_in_editor(const std::function<Setup(const LaunchRequest&)>& prepare) {
  Server(prepare).serve();
  return 0;
}

}  // namespace wg::debugger
