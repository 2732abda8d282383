// How the console says where the program is.
#include "code/toolkit/disassembler.h"
#include "command/debugger/console/console.h"
#include "command/debugger/session/phrases.h"

namespace wg::debugger {

using Reason = wire::Halt::Reason;

std::string Console::usual_file() {
  if (!debugger.frames().empty() && is_own(debugger.frames()[debugger.selected()].line))
    return debugger.frames()[debugger.selected()].line.file;
  if (next_to_list) return next_to_list->file;
  std::set<std::string> files;
  for (Module* module : debugger.program().known_modules()) {
    for (const Module::Function& function : module->functions()) {
      const InlineChain chain = function.is_kernel ? module->run_at(function.range.first).chain : InlineChain();
      if (!chain.empty() && is_own(chain.back())) files.insert(chain.back().file);
    }
  }
  return files.size() == 1 ? *files.begin() : "";
}

void Console::print_focus() {
  const wire::Launch& launch = debugger.halt().launch;
  const wire::Thread thread = debugger.focus().value_or(wire::Thread{});
  const std::pair focus(launch.number, thread);
  if (told_focus_ == focus) return;
  told_focus_ = focus;
  told_frame_ = {};
  print("[Switching focus to CUDA grid {}, block {}, thread {}, device {}, warp {}, lane {}]\n", launch.number,
        word_position(thread.block), word_position(launch.block.position(thread.index)), launch.device, thread.warp(),
        thread.lane());
}

void Console::print_frame(size_t index, bool is_numbered) {
  const Frame& frame = debugger.frames().at(index);
  const wire::Launch& launch = debugger.halt().launch;
  const Context context = debugger.context_of(debugger.focus().value_or(wire::Thread{}), frame);
  std::vector<std::string> parameters;
  for (const auto& [name, value] : context.parameters())
    parameters.push_back(text("{}={}", name, context.show(value, {.is_brief = true})));
  const bool is_kernel = index + 1 == debugger.frames().size();
  print("{}{}{} ({}){}\n", is_numbered ? text("#{:<3}", index) : "", short_name(frame.line.function),
        is_kernel ? text("<<<{},{}>>>", word_position(launch.grid), word_position(launch.block)) : "",
        joined(parameters, ", "), frame.line.file.empty() ? "" : " at " + short_place(frame.line));
}

void Console::print_line(const Frame& frame) {
  if (frame.line.file.empty()) return;
  const std::string words = source_text(debugger.program(), frame.line);
  print("{}\t{}\n", frame.line.line, words.empty() ? "in " + frame.line.file : words);
  constexpr u32 kLinesAbove = 5;
  next_to_list = {frame.line.file, frame.line.line - std::min(frame.line.line - 1, kLinesAbove)};
}

void Console::print_display(u32 number) {
  const auto& [letter, expression] = displays.at(number);
  try {
    const Context context = debugger.context();
    print("{}: {} = {}\n", number, expression, context.show(context.value_of(expression), {letter, most_elements}));
  } catch (const Refusal&) {  // It means nothing here.
  }
}

void Console::report_focus() {
  print_focus();
  if (debugger.frames().empty()) return;
  print_frame(debugger.selected(), false);
  print_line(debugger.frames()[debugger.selected()]);
}

void Console::report(bool shows_instruction) {
  due_.clear();
  const bool is_hit = debugger.state() == Debugger::State::kHalted && debugger.halt().reason != Reason::kArrived;
  for (const Point& point : is_hit ? debugger.points_hit() : std::vector<Point>())
    std::ranges::copy(point.commands, std::back_inserter(due_));
  if (std::erase(due_, "silent") != 0) return;
  if (debugger.state() == Debugger::State::kRunning)
    return print("No kernel is running. The program goes on, and `continue` waits for it.\n");
  if (debugger.state() != Debugger::State::kHalted) {
    told_focus_.reset();
    const int status = debugger.exit_status();
    return print("[The program exited {}]\n", status == 0 ? "normally" : text("with status {}", status));
  }
  const wire::Halt& halt = debugger.halt();
  if (debugger.focus()) print_focus();
  const std::string why = word_halt(debugger);
  print("{}{}", why.empty() || halt.reason == Reason::kExited ? "" : "\n", why);
  if (debugger.frames().empty()) return;

  const Frame& frame = debugger.frames()[debugger.selected()];
  const std::pair place(frame.line.function, debugger.frames().size() - debugger.selected());
  if (halt.reason == Reason::kBreakpoint) {
    const Point& point = debugger.points_hit().front();
    print("\nCUDA thread hit {} {}, ", point.is_temporary ? "Temporary breakpoint" : "Breakpoint", point.number);
  }
  const bool has_moved = told_frame_ != place;
  told_frame_ = place;
  if (has_moved || halt.reason != Reason::kArrived) print_frame(debugger.selected(), false);
  print_line(frame);
  if (shows_instruction || frame.line.file.empty() || halt.reason == Reason::kFault) {
    const u32 pc = debugger.frames().front().pc, offset = pc - debugger.module().function_at(pc).range.first;
    print("=> {:#06x}  {}\n", offset * toolkit::kInstructionBytes,
          joined(debugger.inferior().ask(wire::AskListing{{pc, pc + 1}}), ""));
  }
  for (const auto& [number, display] : displays) print_display(number);
}

}  // namespace wg::debugger
