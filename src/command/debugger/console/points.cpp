// The commands for breakpoints, watchpoints and catchpoints.
#include "command/debugger/console/console.h"

namespace wg::debugger {
namespace {

using Kind = Point::Kind;

void add(Console& console, Point wanted) {
  const Point& point = console.debugger.breakpoints().add(std::move(wanted));
  console.debugger.points_changed();
  const char* name = point.is_temporary ? "Temporary breakpoint" : "Breakpoint";
  if (point.kind == Kind::kLaunchEnd || point.location.function == "*") {
    console.print("Catchpoint {} ({} of {})\n", point.number, point.kind == Kind::kLaunchEnd ? "end" : "start",
                  point.location.function == "*" ? "each launch" : point.location.function);
  } else if (!point.found || point.found->file.empty()) {
    console.print("{} {} ({}) pending, until a kernel that has it is launched.\n", name, point.number,
                  point.location.spelling());
  } else {
    console.print("{} {} at {}.\n", name, point.number, short_place(*point.found));
  }
}

// No words are the frame's line, and "+2" is relative to it.
Location location_in(Console& console, std::string_view place) {
  const bool is_relative = place.empty() || place[0] == '+' || place[0] == '-';
  if (!is_relative)
    return Location::parse(place, place.find(':') == std::string_view::npos ? console.usual_file() : "");
  const std::vector<Frame>& frames = console.debugger.frames();
  const SourceLine here = frames.empty() ? SourceLine{} : frames[console.debugger.selected()].line;
  if (here.file.empty()) throw Refusal("a breakpoint needs a place, as in `break app.cu:12` or `break scale`");
  const u64 lines = place.empty() ? 0 : count_in(place.substr(1), 0);
  return Location::parse(std::to_string(place.starts_with('-') ? here.line - lines : here.line + lines), here.file);
}

void break_at(Console& console, const Arguments& given, bool is_temporary) {
  const std::string line = text(" {} ", given.words);
  const size_t word = std::min(line.find(" if "), line.find(" if("));
  const std::string_view place = trim(std::string_view(line).substr(0, word));
  Point point{.is_temporary = is_temporary};
  if (word != std::string::npos) {
    point.condition = trim(std::string_view(line).substr(word + 3));
    parse_expression(point.condition);
  }
  point.location = location_in(console, place);
  add(console, std::move(point));
}

void clear(Console& console, const Arguments& given) {
  const std::string place = location_in(console, given.words).spelling();
  const size_t count = std::erase_if(console.debugger.breakpoints().all(), [&](const auto& entry) {
    return entry.second.kind == Kind::kBreakpoint && entry.second.location.spelling() == place;
  });
  if (count == 0) throw Refusal(text("there is no breakpoint at {}", place));
  console.debugger.points_changed();
}

Command watching(std::string_view name, std::string_view summary, bool on_read, bool on_write) {
  const auto execute = [=](Console& console, const Arguments& given) {
    std::string_view words = given.words;
    for (const std::string_view flag : {"-location ", "-l "})
      words.remove_prefix(words.starts_with(flag) ? flag.size() : 0);
    if (words.find(" if ") != std::string_view::npos) throw Refusal("only a breakpoint can have a condition");
    Point wanted = console.debugger.watchpoint_on(words, console.debugger.context());
    wanted.watch.on_read = on_read;
    wanted.watch.on_write = on_write;
    const Point& point = console.debugger.breakpoints().add(std::move(wanted));
    console.print("Watchpoint {}: {}\n", point.number, point.expression);
  };
  return {name, "", "EXPRESSION", summary, execute};
}

Command catching(std::string_view name, std::string_view summary, Kind kind) {
  return {name, "", "[KERNEL]", summary, [=](Console& console, const Arguments& given) {
            add(console,
                {.kind = kind, .location = {.function = std::string(given.words.empty() ? "*" : given.words)}});
          }};
}

Point& point_in(Console& console, std::string_view number) {
  Point* point = console.debugger.breakpoints().find(count_in(number, 0));
  if (point == nullptr)
    throw Refusal(number.empty() ? "a breakpoint's number is needed" : text("there is no breakpoint {}", number));
  return *point;
}

// All of them, for no words.
template <class Change>
Command changing(std::string_view name, std::string_view aliases, std::string_view summary, Change change) {
  const auto execute = [=](Console& console, const Arguments& given) {
    Breakpoints& breakpoints = console.debugger.breakpoints();
    std::set<u32> numbers;
    for (const std::string_view word : split(given.words, ' ')) numbers.insert(point_in(console, word).number);
    for (const auto& [number, point] : breakpoints.all()) {
      if (given.words.empty()) numbers.insert(number);
    }
    for (const u32 number : numbers) change(breakpoints, number);
    console.debugger.points_changed();
  };
  return {name, aliases, "[NUMBERS]", summary, execute};
}

std::pair<std::string_view, std::string_view> first_and_rest(std::string_view words) {
  const size_t space = std::min(words.find(' '), words.size());
  return {words.substr(0, space), trim(words.substr(space))};
}

void condition(Console& console, const Arguments& given) {
  const auto [number, expression] = first_and_rest(given.words);
  Point& point = point_in(console, number);
  if (point.kind != Kind::kBreakpoint) throw Refusal("only a breakpoint can have a condition");
  if (!expression.empty()) parse_expression(expression);
  point.condition = expression;
  console.debugger.points_changed();
}

void ignore(Console& console, const Arguments& given) {
  const auto [number, count] = first_and_rest(given.words);
  Point& point = point_in(console, number);
  point.ignored = count_in(count, 0);
  console.print("Will ignore the next {} hits of breakpoint {}.\n", point.ignored, point.number);
}

void commands(Console& console, const Arguments& given) {
  const std::map<u32, Point>& points = console.debugger.breakpoints().all();
  const bool is_for_last = given.words.empty() && !points.empty();
  console.record_commands(is_for_last ? points.rbegin()->first : point_in(console, given.words).number);
}

void list(Console& console, const Arguments& /*given*/) {
  const std::map<u32, Point>& points = console.debugger.breakpoints().all();
  console.print("{}\n", points.empty() ? "No breakpoints or watchpoints." : "Num  Type        Enb  Hits  What");
  for (const auto& [number, point] : points) {
    const char* type = point.kind == Kind::kWatchpoint  ? "watchpoint"
                       : point.kind == Kind::kLaunchEnd ? "catch end"
                       : point.is_temporary             ? "temporary"
                                                        : "breakpoint";
    const bool is_pending = point.kind == Kind::kBreakpoint && !point.found;
    console.print("{:<4} {:<11} {:<4} {:<5} {}{}{}\n", number, type, point.is_enabled ? "y" : "n", point.hits,
                  point.kind == Kind::kWatchpoint ? point.expression : point.location.spelling(),
                  point.condition.empty() ? "" : " if " + point.condition, is_pending ? " (pending)" : "");
  }
}

void break_on_launch(Console& console, const Arguments& given) {
  const bool is_off = given.words == "none";
  if (!is_off && given.words != "application" && given.words != "all") throw Refusal("it is application, all or none");
  std::erase_if(console.debugger.breakpoints().all(), [](const auto& entry) {
    return entry.second.kind == Kind::kBreakpoint && entry.second.location.function == "*";
  });
  console.debugger.points_changed();
  if (!is_off) add(console, {.location = {.function = "*"}});
}

}  // namespace

std::vector<Command> point_commands() {
  return {
      {"break", "b br", "LOCATION [if CONDITION]", "Stop at FILE:LINE, a kernel or a function",
       [](Console& console, const Arguments& given) { break_at(console, given, false); }},
      {"tbreak", "", "LOCATION [if CONDITION]", "The same, once",
       [](Console& console, const Arguments& given) { break_at(console, given, true); }},
      watching("watch", "Stop when a kernel changes this memory", false, true),
      watching("rwatch", "Stop when one reads it", true, false),
      watching("awatch", "Stop at both", true, true),
      catching("catch launch", "Stop at the start of each launch", Kind::kBreakpoint),
      catching("catch end", "Stop at the end of each, where its results can be asked about", Kind::kLaunchEnd),
      {"set cuda break_on_launch", "", "application|none", "As catch launch", break_on_launch},
      {"condition", "", "NUMBER [CONDITION]", "Change a breakpoint's condition", condition},
      {"commands", "", "[NUMBER]", "The lines up to `end` are executed at each stop there", commands},
      {"clear", "", "[LOCATION]", "Remove the breakpoints at a place", clear},
      {"ignore", "", "NUMBER COUNT", "Pass a breakpoint so many times", ignore},
      changing("delete", "d", "Remove breakpoints", [](Breakpoints& all, u32 number) { all.remove(number); }),
      changing("disable", "dis", "Turn them off",
               [](Breakpoints& all, u32 number) { all.find(number)->is_enabled = false; }),
      changing("enable", "", "Turn them on", [](Breakpoints& all, u32 number) { all.find(number)->is_enabled = true; }),
      {"info breakpoints", "watchpoints", "", "List them", list},
  };
}

}  // namespace wg::debugger
