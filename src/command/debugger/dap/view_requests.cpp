// The requests for threads, frames and values.
#include "command/debugger/dap/server.h"
#include "command/debugger/session/phrases.h"

namespace wg::debugger {
namespace {

constexpr u32 kLanes = 32, kWarpsOfBlock = 32;
constexpr u64 kMostChildren = 1000;

std::vector<Named> registers_in(const Context& context, u32 count) {
  std::vector<Named> named;
  for (u32 index = 0; index < count; ++index) named.push_back({text("$R{}", index), context.find(text("$R{}", index))});
  for (u32 index = 0; index < 7; ++index) named.push_back({text("$P{}", index), context.find(text("$P{}", index))});
  return named;
}

// A pointer opens as the start of an array.
std::vector<Named> named_children(const Value& value, u64 first, u64 count) {
  constexpr u64 kBehindPointer = 32;
  const Type& type = value.type->bare();
  std::vector<Named> children;
  for (const Type::Member& member : type.members)
    children.push_back(
        {member.name.empty() ? text("<{}>", member.type->spelling()) : member.name, value.member(member)});
  if (type.target == nullptr) return children;
  const bool is_pointer = type.kind == Type::Kind::kPointer;
  const Value start = is_pointer ? Value::in_memory(type.target, type.space, value.term()) : value;
  const u64 length = is_pointer ? (type.target->is_scalar() ? kBehindPointer : 1) : type.size;
  for (u64 index = first; index < length && index - first < count; ++index)
    children.push_back({text("[{}]", index), start.part(type.target, index * type.target->bytes())});
  return children;
}

}  // namespace

// It names a warp of the cluster, and so stays the same from one block to the next.
int Server::id_of(const wire::Thread& thread) const {
  const Dim3 size = debugger_ ? debugger_->halt().launch.cluster : Dim3{}, block = thread.block;
  const u32 rank = (block.z % size.z * size.y + block.y % size.y) * size.x + block.x % size.x;
  return static_cast<int>(rank * kWarpsOfBlock + thread.warp() + 1);
}

// A warp is shown by the lane in focus, and any other by its first.
wire::Thread Server::thread_with(int id) {
  const wire::Thread focus = debugger().focus().value_or(wire::Thread{});
  if (id == id_of(focus)) return focus;
  std::optional<wire::Thread> first;
  for (const wire::Split& split : debugger().splits()) {
    const wire::Thread thread{split.block, split.warp * kLanes + lowest_bit(split.lanes)};
    if (id_of(thread) == id && (!first || thread.index < first->index)) first = thread;
  }
  if (!first) throw Refusal("there is no such warp");
  return *first;
}

// An editor can pause only a program that has a thread.
Json Server::threads(const Json& /*arguments*/) {
  std::map<int, std::string> names;
  if (debugger_ && debugger_->state() == Debugger::State::kHalted) {
    std::set<int> ids{id_of(debugger().focus().value_or(wire::Thread{}))};
    for (const wire::Split& split : debugger().splits()) ids.insert(id_of({split.block, split.warp * kLanes}));
    for (const int id : ids) {
      const wire::Thread thread = thread_with(id);
      names[id] = text("warp {}: {}", thread.warp(), word_thread(thread, debugger().halt().launch));
    }
  } else {
    names[1] = "the program";
  }
  Json told = Json::array();
  for (const auto& [id, name] : names) told.push_back({{"id", id}, {"name", name}});
  return {{"threads", told}};
}

Json Server::stack_trace(const Json& arguments) {
  const wire::Thread thread = thread_with(arguments.at("threadId"));
  const bool is_focus = thread == debugger().focus().value_or(thread);
  const std::vector<Frame> frames = is_focus ? debugger().frames() : debugger().frames_of(thread);
  Json told = Json::array();
  for (const Frame& frame : frames) {
    places_.push_back({thread, frame});
    told.push_back({{"id", places_.size()}, {"name", short_name(frame.line.function)}, {"line", 0}, {"column", 0}});
    if (frame.line.file.empty()) continue;
    told.back().update({{"source", {{"name", Path(frame.line.file).filename()}, {"path", frame.line.file}}},
                        {"line", static_cast<int>(frame.line.line) + first_line_ - 1},
                        {"column", 1}});
  }
  if (frames.empty()) {
    places_.push_back({thread, std::nullopt});
    told.push_back({{"id", places_.size()},
                    {"name", text("after {}", short_name(debugger().halt().launch.kernel))},
                    {"line", 0},
                    {"column", 0}});
  }
  const size_t total = told.size(), first = std::min(arguments.value("startFrame", size_t{0}), total),
               levels = arguments.value("levels", size_t{0});
  const size_t count = levels == 0 ? total - first : std::min(levels, total - first);
  const auto start = told.begin() + static_cast<std::ptrdiff_t>(first);
  return {{"stackFrames", Json::array_t(start, start + static_cast<std::ptrdiff_t>(count))}, {"totalFrames", total}};
}

Server::Place Server::place_in(const Json& arguments) {
  if (arguments.contains("frameId") && !arguments.at("frameId").is_null()) {
    const size_t id = arguments.at("frameId");
    if (id - 1 >= places_.size()) throw Refusal("that frame is from an earlier stop");
    return places_[id - 1];
  }
  const std::vector<Frame>& frames = debugger().frames();
  return {debugger().focus().value_or(wire::Thread{}),
          frames.empty() ? std::nullopt : std::optional(frames[debugger().selected()])};
}

int Server::add_container(Container container) {
  containers_.push_back(std::move(container));
  return static_cast<int>(containers_.size());
}

Json Server::scopes(const Json& arguments) {
  const Place place = place_in(arguments);
  const u32 registers = debugger().halt().launch.registers;
  Json told = Json::array();
  const auto add = [&](const char* name, const char* hint, std::function<std::vector<Named>(const Context&)> list) {
    told.push_back({{"name", name},
                    {"presentationHint", hint},
                    {"expensive", false},
                    {"variablesReference", add_container({place, std::move(list)})}});
  };
  add("Locals", "locals", &Context::locals);
  add("Parameters", "arguments", &Context::parameters);
  if (place.frame) add("Thread", "locals", &Context::built_ins);
  if (place.frame)
    add("Registers", "registers", [=](const Context& context) { return registers_in(context, registers); });
  return {{"scopes", told}};
}

Json Server::describe(const Named& named, const Place& place, const std::string& path) {
  constexpr u64 kElementsInSummary = 8;
  const Value value = named.value.referent();
  const Type& type = value.type->bare();
  const Context context = debugger().context_of(place.thread, place.frame);
  Json told{{"name", named.name},
            {"value", context.show(value, {.most_elements = kElementsInSummary, .is_brief = type.is_scalar()})},
            {"type", value.type->spelling()},
            {"evaluateName", path},
            {"variablesReference", 0}};
  const bool opens = !type.members.empty() || (type.target != nullptr && type.target->bytes() != 0);
  if (opens && (value.address || !value.pieces.empty()))
    told["variablesReference"] = add_container({place, nullptr, Named{path, value}});
  if (type.kind == Type::Kind::kArray) told["indexedVariables"] = type.size;
  return told;
}

Json Server::variables(const Json& arguments) {
  const size_t id = arguments.at("variablesReference");
  if (id - 1 >= containers_.size()) throw Refusal("that variable is from an earlier stop");
  const Container container = containers_[id - 1];
  const u64 count = arguments.value("count", u64{0});
  const std::vector<Named> children =
      container.whole ? named_children(container.whole->value, arguments.value("start", u64{0}),
                                       count == 0 ? kMostChildren : std::min(count, kMostChildren))
                      : container.list(debugger().context_of(container.place.thread, container.place.frame));
  Json told = Json::array();
  for (const Named& child : children) {
    std::string path = container.whole ? container.whole->name : "";
    if (!child.name.starts_with('<'))
      path += path.empty() || child.name.starts_with('[') ? child.name : "." + child.name;
    told.push_back(describe(child, container.place, path));
  }
  return {{"variables", told}};
}

Json Server::value_of(const Json& arguments) {
  const std::string words = arguments.at("expression");
  const Place place = place_in(arguments);
  const Context context = debugger().context_of(place.thread, place.frame);
  const Value value = context.value_of(words);
  Json told = describe({words, value}, place, text("({})", words));
  told["result"] = format(value, context);
  for (const char* key : {"name", "value", "evaluateName"}) told.erase(key);
  return told;
}

void Server::execute(const Json& request) {
  std::string answer;
  captured_ = &answer;
  const bool has_succeeded = console_ && console_->execute(request.at("arguments").value("expression", ""));
  captured_ = nullptr;
  if (has_succeeded) channel_.respond(request, {{"result", trim(answer)}, {"variablesReference", 0}});
  if (!has_succeeded) channel_.refuse(request, std::string(trim(answer)));
}

// In the debug console, what is no expression is a command. One that moves has to be spelt out, as `n` and `s` are
// also what variables are called.
void Server::evaluate(const Json& request) {
  const Json& arguments = request.at("arguments");
  const std::string words(trim(arguments.at("expression").get<std::string>()));
  const Command* command = console_ && arguments.value("context", "") == "repl" ? console_->command_in(words) : nullptr;
  const bool moves = command != nullptr && command->habit >= Command::Habit::kMoves;
  try {
    return channel_.respond(request, value_of(arguments));
  } catch (const Refusal&) {
    if (command == nullptr || (command->habit != Command::Habit::kPlain && !words.starts_with(command->name))) throw;
  }
  moves ? move(nullptr, [&] { execute(request); }) : execute(request);
}

Json Server::completions(const Json& arguments) {
  Json told = Json::array();
  if (!console_) return {{"targets", told}};
  const std::string line = arguments.at("text");
  for (const std::string& word : console_->completions(line.substr(0, arguments.at("column").get<size_t>() - 1)))
    told.push_back({{"label", word}});
  return {{"targets", told}};
}

}  // namespace wg::debugger
