// The commands for CUDA's blocks, warps and threads.
#include "command/debugger/console/console.h"
#include "command/debugger/session/phrases.h"

namespace wg::debugger {
namespace {

constexpr u32 kLanes = 32;

// Axes that are left out stay as they are.
Dim3 position_in(std::string_view words, Dim3 position) {
  const std::vector<std::string_view> numbers = split(words, ',');
  if (numbers.size() > 3) throw Refusal("a position has at most three numbers");
  const std::array axes{&position.x, &position.y, &position.z};
  for (size_t axis = 0; axis < numbers.size(); ++axis)
    *axes.at(axis) = low_word(std::min<u64>(count_in(numbers[axis], 0), ~0U));
  return position;
}

// "block (1, 2, 0) thread 5" is two names, each with its numbers.
std::vector<std::pair<std::string, std::string>> coordinates_in(std::string_view words) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (size_t at = 0; at < words.size(); ++at) {
    const char letter = words[at];
    if (std::isalpha(static_cast<u8>(letter)) != 0) {
      if (at == 0 || std::isalpha(static_cast<u8>(words[at - 1])) == 0) pairs.emplace_back();
      pairs.back().first += letter;
    } else if (letter != ' ' && letter != '(' && letter != ')') {
      if (pairs.empty()) throw Refusal("the focus is set as in `cuda block 1 thread 7`");
      pairs.back().second += letter;
    }
  }
  return pairs;
}

void focus(Console& console, const Arguments& given) {
  Debugger& debugger = console.debugger;
  const wire::Launch& launch = debugger.halt().launch;
  wire::Thread thread = debugger.focus().value_or(wire::Thread{});
  bool is_changed = false;
  for (const auto& [name, numbers] : coordinates_in(given.words)) {
    is_changed = is_changed || !numbers.empty();
    if (name == "block") {
      thread.block = position_in(numbers, thread.block);
    } else if (name == "thread") {
      const Dim3 size = launch.block, at = position_in(numbers, size.position(thread.index));
      thread.index = at.x < size.x && at.y < size.y && at.z < size.z ? (at.z * size.y + at.y) * size.x + at.x : ~0U;
    } else if (name == "warp") {
      thread.index = low_word(std::min<u64>(count_in(numbers, thread.warp()), kLanes)) * kLanes + thread.lane();
    } else if (name == "lane" && count_in(numbers, 0) < kLanes) {
      thread.index = thread.warp() * kLanes + low_word(count_in(numbers, thread.lane()));
    } else if (!numbers.empty() || (name != "kernel" && name != "grid" && name != "device")) {
      throw Refusal("the focus is a block, a thread, a warp or a lane below 32, of the launch that is stopped");
    }
  }
  if (!is_changed)
    return console.print("grid {}, {}, device {}, warp {}, lane {}\n", launch.number, word_thread(thread, launch),
                         launch.device, thread.warp(), thread.lane());
  const wire::Moment before = debugger.halt().moment;
  debugger.focus_on(thread);
  const bool has_moved = debugger.state() != Debugger::State::kHalted || debugger.halt().moment != before;
  has_moved ? console.report() : console.report_focus();
}

void kernels(Console& console, const Arguments& /*given*/) {
  const wire::Launch& launch = console.debugger.halt().launch;
  console.print(
      "  Grid  Dev  GridDim       BlockDim      Registers  Shared  Kernel\n* {:<5} {:<4} {:<13} {:<13} {:<10} {:<7} "
      "{}\n",
      launch.number, launch.device, word_position(launch.grid), word_position(launch.block), launch.registers,
      launch.shared_bytes, short_name(launch.kernel));
}

std::string word_split(Debugger& debugger, const wire::Split& split) {
  if (!split.has_started) return "not started";
  const Frame frame = debugger.frames_of({split.block, split.warp * kLanes + lowest_bit(split.lanes)}).at(0);
  const std::string place = frame.line.file.empty() ? frame.line.function : short_place(frame.line);
  return split.wait.empty() ? place : text("{}, waiting {}", place, split.wait);
}

bool has_focus(const Debugger& debugger, const wire::Split& split) {
  const std::optional<wire::Thread>& thread = debugger.focus();
  return thread && split.block == thread->block && split.warp == thread->warp() && bit(split.lanes, thread->lane());
}

void warps(Console& console, const Arguments& /*given*/) {
  const std::vector<wire::Split> splits = console.debugger.splits();
  console.print("  BlockIdx      Warp  Lanes       Where\n");
  for (const wire::Split& split : splits) {
    console.print("{} {:<13} {:<5} {:#010x}  {}\n", has_focus(console.debugger, split) ? '*' : ' ',
                  word_position(split.block), split.warp, split.lanes, word_split(console.debugger, split));
  }
}

// Threads in a row that stand at one place share a line.
void threads(Console& console, bool only_own_warp) {
  struct Row {
    Dim3 block;
    u32 first = 0, last = 0;
    std::string place;
    bool has_focus = false;
  };
  Debugger& debugger = console.debugger;
  const wire::Thread focus = debugger.focus().value_or(wire::Thread{});
  std::map<std::tuple<u32, u32, u32, u32>, Row> each;
  for (const wire::Split& split : debugger.splits()) {
    if (only_own_warp && (split.block != focus.block || split.warp != focus.warp())) continue;
    const std::string place = word_split(debugger, split);
    for (const unsigned lane : SetBits(split.lanes)) {
      const u32 index = split.warp * kLanes + lane;
      each[{split.block.z, split.block.y, split.block.x, index}] = {split.block, index, index, place,
                                                                    focus == wire::Thread{split.block, index}};
    }
  }
  std::vector<Row> rows;
  for (const auto& [key, row] : each) {
    if (rows.empty() || rows.back().block != row.block || rows.back().last + 1 != row.first ||
        rows.back().place != row.place)
      rows.push_back(row);
    rows.back().last = row.last;
    rows.back().has_focus = rows.back().has_focus || row.has_focus;
  }
  const Dim3 size = debugger.halt().launch.block;
  console.print("  BlockIdx      ThreadIdx     To ThreadIdx  Count  Where\n");
  for (const Row& row : rows) {
    console.print("{} {:<13} {:<13} {:<13} {:<6} {}\n", row.has_focus ? '*' : ' ', word_position(row.block),
                  word_position(size.position(row.first)), word_position(size.position(row.last)),
                  row.last - row.first + 1, row.place);
  }
}

}  // namespace

std::vector<Command> thread_commands() {
  return {
      {"cuda", "", "[block B] [thread T] [warp W] [lane L]", "Show or change the focus", focus, Command::Habit::kMoves},
      {"info cuda kernels", "", "", "Show the launch", kernels},
      {"info cuda warps", "blocks", "", "Show where the warps of this block or cluster are", warps},
      {"info cuda threads", "", "", "The same, by threads",
       [](Console& console, const Arguments& /*given*/) { threads(console, false); }},
      {"info threads", "", "", "As info cuda threads",
       [](Console& console, const Arguments& /*given*/) { threads(console, false); }},
      {"info cuda lanes", "", "", "The same, for this warp",
       [](Console& console, const Arguments& /*given*/) { threads(console, true); }},
  };
}

}  // namespace wg::debugger
