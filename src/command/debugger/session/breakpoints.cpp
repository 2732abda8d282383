#include "command/debugger/session/breakpoints.h"

#include "support/text.h"

namespace wg::debugger {

bool Breakpoints::move_to_code(Point& point, const std::vector<std::set<u32>>& functions) {
  Location& location = point.location;
  const std::optional<u32> line = next_line_with_code(location.line, functions);
  if (line && *line != location.line)
    say_(text("Line {} of {} has no code, so line {} takes its place.\n", location.line, location.file, *line));
  location.line = line.value_or(location.line);
  return line.has_value();
}

// A kernel that the program compiles as it runs is not known yet, so only a file that is can rule a line out.
void Breakpoints::look_for(Point& point) {
  const Location& location = point.location;
  const std::vector<Module*> modules = program_.known_modules();
  if (!location.file.empty()) {
    std::vector<std::set<u32>> functions;
    for (Module* module : modules)
      std::ranges::move(lines_with_code(location.file, *module), std::back_inserter(functions));
    const bool is_complete = !functions.empty() && !location.file.ends_with(".py");
    if (!move_to_code(point, functions) && is_complete)
      throw Refusal(text("line {} of {} has no device code; the host's code is for gdb: warpglass run gdb PROGRAM",
                         location.line, location.file));
    const size_t length = program_.sources().lines_of(location.file).size();
    if (length != 0 && location.line > length) throw Refusal(text("{} has only {} lines", location.file, length));
  }
  for (Module* module : modules) {
    const std::vector<Spot> spots = point.found ? std::vector<Spot>() : spots_of(location, *module, std::nullopt);
    if (!spots.empty()) point.found = spots.front().line;
  }
  if (!point.found && location.function == "main")
    throw Refusal("main is the host's code, which is for gdb: warpglass run gdb PROGRAM");
}

Point& Breakpoints::add(Point point) {
  if (!point.condition.empty()) parse_expression(point.condition);
  if (point.kind == Point::Kind::kBreakpoint) look_for(point);
  point.number = point.watch.point = ++last_number_;
  return points_[last_number_] = std::move(point);
}

Point* Breakpoints::find(u64 number) {
  const auto found = number <= last_number_ ? points_.find(low_word(number)) : points_.end();
  return found == points_.end() ? nullptr : &found->second;
}

// A condition that means nothing there stops every thread, so that the user can mend it.
wire::Site Breakpoints::site_at(const Spot& spot, const Point& point, const MakeContext& make_context) {
  wire::Site site{point.number, spot.ranges, spot.is_scattered};
  if (point.condition.empty()) return site;
  try {
    site.condition = lower_condition(parse_expression(point.condition),
                                     make_context({0, spot.ranges.front().first, spot.depth, spot.line}));
  } catch (const Refusal& refusal) {
    say_(text("The condition of breakpoint {} is left out, because {}.\n", point.number, refusal.what()));
  }
  return site;
}

wire::Plan Breakpoints::plan(Inferior& inferior, const wire::Launch& launch, const MakeContext& make_context) {
  wire::Plan plan;
  for (auto& [number, point] : points_) {
    if (!point.is_enabled || point.kind == Point::Kind::kWatchpoint) continue;
    const Location& location = point.location;
    const bool names_kernel = !location.function.empty() && names_function(location.function, launch.kernel);
    if (point.kind == Point::Kind::kLaunchEnd) {
      point.was_placed = point.was_placed || names_kernel;
      if (names_kernel) plan.at_end.push_back(number);
      continue;
    }
    if (!names_kernel && !launch.has_lines) continue;
    Module& module = program_.module_of(inferior, launch);
    if (!point.found && !location.file.empty()) move_to_code(point, lines_with_code(location.file, module));
    for (const Spot& spot : spots_of(location, module, launch.entry)) {
      if (location.function == "*" &&
          spot.ranges.front().first - launch.entry >= module.function_at(launch.entry).range.end - launch.entry)
        continue;
      plan.sites.push_back(site_at(spot, point, make_context));
      point.found = point.found.value_or(spot.line);
      point.was_placed = true;
    }
  }
  return plan;
}

std::vector<wire::Watchpoint> Breakpoints::watchpoints(i32 process) const {
  std::vector<wire::Watchpoint> own;
  for (const auto& [number, point] : points_) {
    if (point.kind == Point::Kind::kWatchpoint && point.is_enabled && point.process == process)
      own.push_back(point.watch);
  }
  return own;
}

}  // namespace wg::debugger
