// The commands for frames and code.
#include "code/toolkit/disassembler.h"
#include "command/analysis/host_frames.h"
#include "command/debugger/console/console.h"
#include "command/debugger/session/phrases.h"

namespace wg::debugger {
namespace {

const std::vector<Frame>& frames_in(Console& console) {
  console.debugger.halt();
  if (console.debugger.frames().empty())
    throw Refusal(
        text("there is no stack, as the {}", console.debugger.focus() ? "thread has exited" : "launch has ended"));
  return console.debugger.frames();
}

void backtrace(Console& console, const Arguments& given) {
  const bool is_full = given.words == "full";
  const size_t count = std::min<u64>(frames_in(console).size(), count_in(is_full ? "" : given.words, ~u64{0}));
  for (size_t index = 0; index < count; ++index) {
    console.print_frame(index, true);
    const Context context =
        console.debugger.context_of(console.debugger.focus().value_or(wire::Thread{}), frames_in(console)[index]);
    for (const auto& [name, value] : is_full ? context.locals() : std::vector<Named>())
      console.print("        {} = {}\n", name, context.show(value));
  }
  if (const std::optional<SourceLine> line = analysis::own_line_of(console.debugger.halt().launch.stack))
    console.print("Launched from {}\n", short_place(*line));
}

void select(Console& console, u64 index) {
  if (index >= frames_in(console).size()) throw Refusal("there is no such frame");
  console.debugger.select(index);
  console.print_frame(index, true);
  console.print_line(frames_in(console)[index]);
}

void list_source(Console& console, const Arguments& given) {
  constexpr u32 kLines = 10;
  const size_t comma = std::min(given.words.find(','), given.words.size());
  SourceLine first = console.next_to_list.value_or(SourceLine{console.usual_file(), 1});
  if (!given.words.empty()) {
    const Location location = Location::parse(given.words.substr(0, comma), console.usual_file());
    first = {location.file, location.line};
    for (Module* module : console.debugger.program().known_modules()) {
      const std::vector<Spot> spots = spots_of(location, *module, std::nullopt);
      if (!spots.empty()) first = spots.front().line;
    }
    if (comma == given.words.size()) first.line -= std::min(std::max(first.line, 1U) - 1, kLines / 2);
  }
  const std::vector<std::string>& lines = console.debugger.program().sources().lines_of(first.file);
  if (lines.empty()) throw Refusal("no source of that is known; write FILE:LINE");
  if (first.line > lines.size()) throw Refusal(text("{} has only {} lines", first.file, lines.size()));
  const u64 last = std::min<u64>(
      lines.size(),
      count_in(trim(given.words.substr(std::min(comma + 1, given.words.size()))), first.line + kLines - 1));
  for (; first.line <= last; ++first.line) console.print("{}\t{}\n", first.line, lines[first.line - 1]);
  console.next_to_list = first;
}

void show_disassembly(Console& console, const Arguments& given) {
  constexpr u64 kUsualReach = 8;
  const u32 pc = frames_in(console)[console.debugger.selected()].pc;
  Module& module = console.debugger.module();
  const wire::Range whole = module.function_at(pc).range;
  const u64 reach = given.words == "all" ? whole.end : count_in(given.words, kUsualReach);
  u32 at = pc - low_word(std::min<u64>(reach, pc - whole.first));
  SourceLine last;
  for (const std::string& words : console.debugger.inferior().ask(
           wire::AskListing{{at, pc + low_word(std::min<u64>(reach, whole.end - pc - 1)) + 1}})) {
    const InlineChain chain = visible_chain(module, console.debugger.halt().launch.entry, module.run_at(at));
    if (!chain.empty() && last != chain.front()) {
      last = chain.front();
      console.print("{}\t{}\n", last.line, trim(source_text(console.debugger.program(), last)));
    }
    console.print("{} {:#06x}  {}\n", at == pc ? "=>" : "  ", (at - whole.first) * toolkit::kInstructionBytes, words);
    ++at;
  }
}

}  // namespace

std::vector<Command> place_commands() {
  using Habit = Command::Habit;
  const auto up = [](Console& console, const Arguments& given) {
    select(console, console.debugger.selected() + count_in(given.words, 1));
  };
  const auto down = [](Console& console, const Arguments& given) {
    select(console, console.debugger.selected() - count_in(given.words, 1));
  };
  const auto frame = [](Console& console, const Arguments& given) {
    select(console, count_in(given.words, console.debugger.selected()));
  };
  return {
      {"backtrace", "bt where", "[COUNT | full]", "Show the calls that the thread is inside", backtrace},
      {"frame", "f", "[NUMBER]", "Select one of them", frame},
      {"up", "", "[COUNT]", "Select the caller", up, Habit::kRepeats},
      {"down", "", "[COUNT]", "Select the callee", down, Habit::kRepeats},
      {"list", "l", "[LOCATION[,LINE]]", "Show source", list_source, Habit::kRepeats},
      {"disassemble", "disas", "[COUNT | all]", "Show the instructions about this one", show_disassembly},
  };
}

}  // namespace wg::debugger
