// The commands that run and step the program.
#include <fcntl.h>
#include <wordexp.h>

#include "command/debugger/console/console.h"
#include "command/debugger/session/phrases.h"
#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

using Habit = Command::Habit;
using Reason = wire::Halt::Reason;

// As a shell would, but it runs no commands.
std::vector<std::string> expanded(std::string_view words) {
  wordexp_t result{};
  if (wordexp(std::string(words).c_str(), &result, WRDE_NOCMD) != 0)
    throw Refusal("the arguments have an open quote, or a sign that needs a shell; only < FILE is understood");
  std::vector<std::string> arguments(result.we_wordv, result.we_wordv + result.we_wordc);
  wordfree(&result);
  return arguments;
}

void run(Console& console, const Arguments& given) {
  const size_t sign =
      given.words.find_first_of("\"'") == std::string_view::npos ? given.words.find('<') : std::string_view::npos;
  Descriptor input;
  if (sign != std::string_view::npos) {
    const std::string file = joined(expanded(given.words.substr(sign + 1)), " ");
    input = Descriptor(open(file.c_str(), O_RDONLY | O_CLOEXEC));
    if (!input.is_open()) throw Refusal(text("the program's input {} cannot be read: {}", file, system_error_text()));
  }
  if (const std::string_view words = trim(given.words.substr(0, sign)); !words.empty())
    console.program_arguments = expanded(words);
  console.story.reset();
  console.debugger.run(console.program_arguments, input.number());
  console.report();
}

void start(Console& console, const Arguments& given) {
  console.debugger.breakpoints().add({.location = {.function = "*"}, .is_temporary = true});
  run(console, given);
}

// The program is a child of the debugger's.
void set_environment(Console& /*console*/, const Arguments& given) {
  const size_t end = std::min(given.words.find_first_of(" ="), given.words.size());
  std::string_view value = trim(given.words.substr(end));
  if (value.starts_with('=')) value = trim(value.substr(1));
  if (setenv(std::string(given.words.substr(0, end)).c_str(), std::string(value).c_str(), 1) != 0)
    throw Refusal("a variable is set as in `set environment SIZE=4`");
}

void go_on(Console& console, const Arguments& given, Direction direction) {
  Debugger& debugger = console.debugger;
  const u64 times = count_in(given.words, 1);
  for (const Point& hit : times > 1 ? debugger.points_hit() : std::vector<Point>()) {
    if (Point* point = debugger.breakpoints().find(hit.number)) point->ignored = times - 1;
  }
  debugger.go_on(direction);
  console.report();
}

Command stepping(std::string_view name, std::string_view aliases, std::string_view summary, Stride stride,
                 Direction direction) {
  const auto execute = [=](Console& console, const Arguments& given) {
    Debugger& debugger = console.debugger;
    const bool is_by_instructions = stride == Stride::kIntoInstruction || stride == Stride::kOverInstruction;
    for (u64 left = count_in(given.words, 1); left > 0; --left) {
      debugger.step(stride, direction);
      console.report(is_by_instructions);
      if (debugger.state() != Debugger::State::kHalted || debugger.halt().reason != Reason::kArrived) break;
    }
  };
  return {name, aliases, stride == Stride::kOut ? "" : "[COUNT]", summary, execute, Habit::kMoves};
}

// The breakpoint is for this thread alone, and goes even if something else halts it first.
void advance(Console& console, const Arguments& given) {
  Debugger& debugger = console.debugger;
  const wire::Launch& launch = debugger.halt().launch;
  if (given.words.empty()) {
    debugger.step(Stride::kOverLine, Direction::kForward);
    return console.report();
  }
  const wire::Thread thread = debugger.focus().value_or(wire::Thread{});
  const Dim3 block = thread.block, index = launch.block.position(thread.index);
  const std::string condition = text(
      "blockIdx.x == {} && blockIdx.y == {} && blockIdx.z == {} && threadIdx.x == {} && threadIdx.y == {} && "
      "threadIdx.z == {}",
      block.x, block.y, block.z, index.x, index.y, index.z);
  const u32 number = debugger.breakpoints()
                         .add({.location = Location::parse(given.words, console.usual_file()),
                               .condition = condition,
                               .is_temporary = true})
                         .number;
  debugger.points_changed();
  debugger.go_on(Direction::kForward);
  debugger.breakpoints().remove(number);
  debugger.points_changed();
  console.report();
}

void visit(Console& console, const Arguments& given) {
  if (!console.story) throw Refusal("there is nothing to visit until `why` has answered");
  const wire::Step step = console.story->step_of(
      console.story->entry(count_in(given.words.substr(given.words.starts_with('#') ? 1 : 0), 0)));
  if (step.kind != wire::Step::Kind::kInstruction || step.launch != console.debugger.halt().launch.number)
    throw Refusal("only a step of this launch can be visited");
  console.debugger.go_to(step.moment, step.thread);
  console.report(true);
}

void kill(Console& console, const Arguments& /*given*/) {
  if (console.debugger.state() != Debugger::State::kRunning) console.debugger.halt();
  console.debugger.kill();
  console.print("[The program was killed]\n");
}

}  // namespace

std::vector<Command> running_commands() {
  using enum Stride;
  using enum Direction;
  return {
      {"run", "r", "[ARGUMENTS] [< FILE]", "Start the program", run, Habit::kStarts},
      {"start", "", "[ARGUMENTS] [< FILE]", "The same, and stop in the first kernel", start, Habit::kStarts},
      {"continue", "c", "[COUNT]", "Run on to the next stop",
       [](Console& console, const Arguments& given) { go_on(console, given, kForward); }, Habit::kMoves},
      stepping("next", "n", "Run this thread to its next line, over calls", kOverLine, kForward),
      stepping("step", "s", "The same, into calls", kIntoLine, kForward),
      stepping("nexti", "ni", "Run one instruction, over a call", kOverInstruction, kForward),
      stepping("stepi", "si", "Run one instruction", kIntoInstruction, kForward),
      stepping("finish", "fin", "Run out of this function, or to the end of the launch", kOut, kForward),
      {"advance", "until u", "LOCATION", "Run this thread to a place", advance, Habit::kMoves},
      {"reverse-continue", "rc", "[COUNT]", "Go back to the last stop in this launch",
       [](Console& console, const Arguments& given) { go_on(console, given, kBackward); }, Habit::kMoves},
      stepping("reverse-next", "rn", "Go back a line, over calls", kOverLine, kBackward),
      stepping("reverse-step", "rs", "The same, into calls", kIntoLine, kBackward),
      stepping("reverse-nexti", "rni", "Go back an instruction, over a call", kOverInstruction, kBackward),
      stepping("reverse-stepi", "rsi", "Go back an instruction", kIntoInstruction, kBackward),
      stepping("reverse-finish", "", "Go back to the call of this function", kOut, kBackward),
      {"visit", "", "#N", "Go to that step of why's last answer", visit, Habit::kMoves},
      {"kill", "k", "", "End the program", kill, Habit::kStarts},
      {"set environment", "", "NAME=VALUE", "A variable for the next run", set_environment},
      {"set args", "", "[ARGUMENTS]", "The program's arguments for the next run",
       [](Console& console, const Arguments& given) { console.program_arguments = expanded(given.words); }},
  };
}

}  // namespace wg::debugger
