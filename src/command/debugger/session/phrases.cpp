#include "command/debugger/session/phrases.h"

#include "support/text.h"

namespace wg::debugger {
namespace {

using Reason = wire::Halt::Reason;

// Going back, the value that was new is the one that is left behind.
std::string word_watchpoint(Debugger& debugger) {
  const wire::Halt& halt = debugger.halt();
  const wire::Hit& hit = debugger.hit();
  const Point& point = debugger.points_hit().front();
  const auto shown = [&](const std::vector<u8>& bytes) {
    return debugger.context().show(Value::of_bytes(point.type, bytes));
  };
  const SourceLine line = debug_info::line_to_name(debugger.module().run_at(halt.pc).chain);
  const std::string heading = text("Watchpoint {}: {}{}\n\n", point.number, point.expression,
                                   line.file.empty() ? "" : ", at " + short_place(line));
  if (hit.old_bytes == hit.new_bytes) return text("{}Value = {}\n", heading, shown(hit.new_bytes));
  const bool is_done = halt.moment.is_after;
  return text("{}Old value = {}\nNew value = {}\n", heading, shown(is_done ? hit.old_bytes : hit.new_bytes),
              shown(is_done ? hit.new_bytes : hit.old_bytes));
}

}  // namespace

std::string word_position(Dim3 position) { return text("({},{},{})", position.x, position.y, position.z); }

std::string word_thread(const wire::Thread& thread, const wire::Launch& launch) {
  return text("block {} thread {}", word_position(thread.block), word_position(launch.block.position(thread.index)));
}

std::string short_name(const std::string& symbol) {
  constexpr size_t kLongest = 80;
  const std::string name = function_name(symbol);
  return name.size() <= kLongest || name.find('<') == std::string::npos ? name
                                                                        : name.substr(0, name.find('<')) + "<...>";
}

std::string source_text(Program& program, const SourceLine& line) {
  return std::string(program.sources().line(line.file, line.line));
}

std::string word_halt(Debugger& debugger) {
  const wire::Halt& halt = debugger.halt();
  const std::string kernel = short_name(halt.launch.kernel);
  switch (halt.reason) {
    case Reason::kBreakpoint:
      if (debugger.hit().trouble.empty()) return "";
      return text("A breakpoint's condition has no value here, because {}.\n", debugger.hit().trouble);
    case Reason::kWatchpoint: return word_watchpoint(debugger);
    case Reason::kExited: return "[The thread has exited.]\n";
    case Reason::kTrap: return "CUDA thread reached __brkpt().\n";
    case Reason::kFault:
      return text("{}CUDA Exception in {}: {}\n{}", debugger.findings(), kernel, halt.cause,
                  halt.thread ? "" : "The launch cannot be run again up to there, so its threads cannot be shown.\n");
    case Reason::kFinding: return debugger.findings();
    case Reason::kInterrupt: return "Interrupted.\n";
    case Reason::kLaunchEnd:
      return text("Launch {} of {} has ended. Its parameters and global memory can be shown.\n", halt.launch.number,
                  kernel);
    case Reason::kStartOfHistory:
      return text("No more reverse-execution history: {}.\n",
                  halt.cause.empty() ? "this is the start of the launch" : halt.cause);
    default: return "";
  }
}

}  // namespace wg::debugger
