// The requests for breakpoints.
#include "command/debugger/dap/server.h"

namespace wg::debugger {
namespace {

Point with_conditions(Location location, const Json& wanted) {
  const u64 first_hit = count_in(trim(wanted.value("hitCondition", "")), 1);
  return {.location = std::move(location),
          .condition = std::string(trim(wanted.value("condition", ""))),
          .ignored = std::max<u64>(first_hit, 1) - 1};
}

}  // namespace

Json Server::describe(const Point& point) const {
  Json told{{"id", point.number}, {"verified", point.found || point.was_placed}};
  if (point.found && point.found->line != 0) told["line"] = static_cast<int>(point.found->line) + first_line_ - 1;
  if (told["verified"] == false) told["message"] = "No kernel that has it has been launched yet";
  return told;
}

Json Server::replace_points(const std::string& group, const Json& wanted,
                            const std::function<Point&(const Json&)>& add) {
  for (const u32 number : std::exchange(groups_[group], {})) debugger().breakpoints().remove(number);
  Json told = Json::array();
  for (const Json& each : wanted) {
    try {
      const Point& point = add(each);
      groups_[group].push_back(point.number);
      told.push_back(describe(point));
      if (told.back()["verified"] == false) unverified_.insert(point.number);
    } catch (const Refusal& refusal) {
      told.push_back({{"verified", false}, {"message", refusal.what()}});
    }
  }
  debugger().points_changed();
  return {{"breakpoints", told}};
}

Json Server::set_breakpoints(const Json& arguments) {
  const std::string file = arguments.at("source").at("path");
  return replace_points(file, arguments.value("breakpoints", Json::array()), [&](const Json& wanted) -> Point& {
    const auto line = static_cast<u32>(wanted.at("line").get<i64>() - first_line_ + 1);
    return debugger().breakpoints().add(with_conditions({.file = file, .line = line}, wanted));
  });
}

Json Server::set_function_breakpoints(const Json& arguments) {
  return replace_points("\nfunctions", arguments.at("breakpoints"), [&](const Json& wanted) -> Point& {
    return debugger().breakpoints().add(
        with_conditions(Location::parse(wanted.at("name").get<std::string>(), ""), wanted));
  });
}

// What is to be watched is fixed now, as its expression may mean something else later.
Json Server::data_breakpoint_info(const Json& arguments) {
  std::string expression = arguments.at("name");
  Place place = place_in(arguments);
  if (const size_t id = arguments.value("variablesReference", size_t{0}); id - 1 < containers_.size()) {
    const Container& container = containers_[id - 1];
    place = container.place;
    if (container.whole) expression = container.whole->name + (expression.starts_with('[') ? "" : ".") + expression;
  }
  try {
    watchable_.push_back(debugger().watchpoint_on(expression, debugger().context_of(place.thread, place.frame)));
  } catch (const Refusal& refusal) {
    return {{"dataId", nullptr}, {"description", refusal.what()}};
  }
  return {{"dataId", std::to_string(watchable_.size())},
          {"description", expression},
          {"accessTypes", {"write", "read", "readWrite"}}};
}

Json Server::set_data_breakpoints(const Json& arguments) {
  return replace_points("\ndata", arguments.at("breakpoints"), [&](const Json& wanted) -> Point& {
    const u64 id = count_in(wanted.at("dataId").get<std::string>(), 0);
    if (id - 1 >= watchable_.size()) throw Refusal("that is from another run");
    Point point = watchable_[id - 1];
    const std::string access = wanted.value("accessType", "write");
    point.watch.on_read = access != "write";
    point.watch.on_write = access != "read";
    return debugger().breakpoints().add(std::move(point));
  });
}

void Server::announce_points() {
  std::erase_if(unverified_, [&](u32 number) {
    const Point* point = debugger().breakpoints().find(number);
    if (point != nullptr && point->found)
      channel_.event("breakpoint", {{"reason", "changed"}, {"breakpoint", describe(*point)}});
    return point == nullptr || point->found;
  });
}

}  // namespace wg::debugger
