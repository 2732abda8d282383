// The commands that show values.
#include "command/debugger/console/console.h"

namespace wg::debugger {
namespace {

constexpr size_t kMostEntries = 30;

void print(Console& console, const Arguments& given) {
  const Context context = console.debugger.context();
  const Value value = context.value_of(given.words.empty() ? "$" : given.words);
  const std::string words = format(value, context, {letter_in(given.format), console.most_elements});
  console.debugger.history.push_back(snapshot(value, context));
  console.print("${} = {}\n", console.debugger.history.size(), words);
}

void output(Console& console, const Arguments& given) {
  const Context context = console.debugger.context();
  console.print("{}", format(context.value_of(given.words), context, {letter_in(given.format), console.most_elements}));
}

// Lanes that have diverged keep a variable in other places, so each split has the expression read anew.
void across_lanes(Console& console, const Arguments& given) {
  Debugger& debugger = console.debugger;
  debugger.context().value_of(given.words);
  if (debugger.frames().empty()) throw Refusal("no thread is in focus");
  const wire::Thread focus = debugger.focus().value_or(wire::Thread{});
  const Frame& selected = debugger.frames()[debugger.selected()];
  const Style style{letter_in(given.format), console.most_elements};
  std::vector<std::string> words(std::min<u64>(32, debugger.halt().launch.block.count() - u64{focus.warp()} * 32),
                                 "<exited>");
  for (const wire::Split& split : debugger.splits()) {
    for (const unsigned lane : SetBits(split.block == focus.block && split.warp == focus.warp() ? split.lanes : 0)) {
      const wire::Thread thread{focus.block, focus.warp() * 32 + lane};
      const std::vector<Frame> frames = debugger.frames_of(thread);
      const auto frame =
          std::ranges::find_if(frames, [&](const Frame& each) { return each.line.function == selected.line.function; });
      try {
        if (frame == frames.end()) throw Refusal(text("not in {}", selected.line.function));
        const Context context = debugger.context_of(thread, *frame);
        words[lane] = context.show(context.value_of(given.words), style);
        if (frame->pc != selected.pc)
          words[lane] +=
              text("  (diverged, at {})", frame->line.file.empty() ? "another instruction" : short_place(frame->line));
      } catch (const Refusal& refusal) {
        words[lane] = text("<{}>", refusal.what());
      }
    }
  }
  for (size_t first = 0, end = 0; first < words.size(); first = end) {
    while (end < words.size() && words[end] == words[first]) ++end;
    console.print("{:<12} {}\n", end == first + 1 ? text("lane {}:", first) : text("lanes {}-{}:", first, end - 1),
                  words[first]);
  }
}

void examine(Console& console, const Arguments& given) {
  const size_t digits = std::min(given.format.find_first_not_of("0123456789"), given.format.size());
  const u64 count = count_in(given.format.substr(0, digits), 1);
  constexpr std::string_view kSizes = "bhwg";
  std::string letters(given.format.substr(digits));
  const size_t size = letters.find_first_of(kSizes);
  const u64 bytes = size != std::string::npos ? u64{1} << kSizes.find(letters[size]) : letters == "c" ? 1 : 4;
  if (size != std::string::npos) letters.erase(size, 1);
  const char letter = letter_in(letters.empty() ? "x" : letters);
  if (count > kMiB) throw Refusal("that is too many to show");

  const Context context = console.debugger.context();
  const Value value = context.value_of(given.words);
  const bool is_array = value.type->bare().kind == Type::Kind::kArray && value.address;
  const u64 address = context.evaluate(is_array ? *value.address : value.term());
  const std::vector<u8> memory =
      context.read(is_array ? value.space : value.type->bare().space, address, count * bytes);
  const u64 in_row = bytes == 8 ? 2 : bytes == 4 ? 4 : 8;
  for (u64 index = 0; index < count; ++index) {
    u64 bits = 0;
    std::memcpy(&bits, &memory[index * bytes], bytes);
    const std::string words = letter == 'x'
                                  ? text("{:#0{}x}", bits, 2 + 2 * bytes)
                                  : format_number(static_cast<Element>(2 * std::countr_zero(bytes)), bits, letter);
    console.print("{}\t{}{}", index % in_row == 0 ? text("{:#x}:", address + index * bytes) : "", words,
                  (index + 1) % in_row == 0 || index + 1 == count ? "\n" : "");
  }
}

void print_all(Console& console, const Context& context, const std::vector<Named>& list, std::string_view otherwise) {
  for (const auto& [name, value] : list) {
    const bool is_pointer = value.type->bare().kind == Type::Kind::kPointer;
    console.print("{} = {}\n", name,
                  context.show(value, {.most_elements = console.most_elements, .is_brief = is_pointer}));
  }
  if (list.empty()) console.print("{}\n", otherwise);
}

void locals(Console& console, const Arguments& /*given*/) {
  console.debugger.halt();
  const Context context = console.debugger.context();
  print_all(console, context, context.locals(), "No locals.");
  if (!context.has_variables())
    console.print("Only a build with -G has local variables. See also `info args` and `info registers`.\n");
}

void arguments(Console& console, const Arguments& /*given*/) {
  console.debugger.halt();
  const Context context = console.debugger.context();
  print_all(console, context, context.parameters(), "No arguments.");
}

void registers(Console& console, const Arguments& given) {
  std::vector<std::string> names;
  for (const std::string_view name : split(given.words, ' '))
    names.emplace_back(name.substr(name.starts_with('$') ? 1 : 0));
  const auto add_all = [&](std::string_view prefix, u32 count) {
    for (u32 index = 0; index < count; ++index) names.push_back(text("{}{}", prefix, index));
  };
  if (names.empty() || given.words == "all") {
    names = {"pc"};
    add_all("R", console.debugger.halt().launch.registers);
    add_all("P", 7);
    if (given.words == "all") add_all("UR", 63);
    if (given.words == "all") add_all("UP", 7);
  }
  const Context context = console.debugger.context();
  for (const std::string& name : names) {
    const u64 bits = context.evaluate(context.value_of("$" + name).term());
    const bool is_word = name.find_first_of("Rr") != std::string::npos;
    console.print("{:<6} {:<#12x} {}\n", name, bits,
                  is_word ? text("{:<12} {}", format_number(Element::kI32, bits), format_number(Element::kF32, bits))
                          : std::to_string(bits));
  }
}

std::string spell_members(const Type& type) {
  std::string words;
  for (const Type::Member& member : type.members)
    words += text("    {} {}{};\n", member.type->spelling(), member.name,
                  member.bits != 0 ? text(" : {}", member.bits) : "");
  return text("struct {} {{\n{}}}", type.name, words);
}

void show_type(Console& console, const Arguments& given, bool in_full) {
  const Context context = console.debugger.context();
  const Type* type =
      context.types().parse(given.words, [&](const std::string& name) { return context.find_type(name); });
  if (type == nullptr) type = context.value_of(given.words).type;
  if (in_full) type = &type->bare();
  console.print("type = {}\n", in_full && type->kind == Type::Kind::kStruct ? spell_members(*type) : type->spelling());
}

void ask_why(Console& console, const Arguments& given) {
  if (given.format.find_first_not_of("ia") != std::string_view::npos)
    throw Refusal("why has the formats /i, by instructions, and /a, for all of it");
  const bool by_instructions = given.format.find('i') != std::string_view::npos;
  if (given.words.starts_with('#') && !console.story) throw Refusal("there is no earlier answer to go on from");
  Story story = given.words.starts_with('#') && console.story
                    ? why(console.debugger, *console.story, count_in(given.words.substr(1), 0), by_instructions)
                    : why(console.debugger, given.words, by_instructions);
  console.print("{}", story.tell(given.format.find('a') != std::string_view::npos ? ~size_t{0} : kMostEntries));
  console.story.emplace(std::move(story));
}

void display(Console& console, const Arguments& given) {
  parse_expression(given.words);
  const u32 number = console.displays.empty() ? 1 : console.displays.rbegin()->first + 1;
  console.displays[number] = {letter_in(given.format), std::string(given.words)};
  console.print_display(number);
}

void undisplay(Console& console, const Arguments& given) {
  if (given.words.empty()) return console.displays.clear();
  if (console.displays.erase(low_word(count_in(given.words, 0))) == 0)
    throw Refusal(text("there is no display {}", given.words));
}

void echo(Console& console, const Arguments& given) {
  std::string words(given.words);
  for (size_t at = 0; (at = words.find("\\n", at)) != std::string::npos;) words.replace(at, 2, "\n");
  console.print("{}", words);
}

void limit_elements(Console& console, const Arguments& given) {
  const u64 count = given.words == "unlimited" ? 0 : count_in(given.words, 0);
  console.most_elements = count == 0 ? ~u64{0} : count;
}

// Scripts for gdb turn these off, as they are here.
Command always_so(std::string_view name, std::string_view value) {
  return {name, "", value, "It is always so", [=](Console& /*console*/, const Arguments& given) {
            if (given.words != value) throw Refusal(text("it can only be {}", value));
          }};
}

}  // namespace

std::vector<Command> value_commands() {
  return {
      {"print", "p", "[/FORMAT] EXPRESSION", "Show a value; *p@8 is eight elements", print},
      {"output", "", "[/FORMAT] EXPRESSION", "The same, with nothing around it", output},
      {"lanes", "", "[/FORMAT] EXPRESSION", "Show it for each lane of the warp", across_lanes},
      {"why", "", "[/ia] EXPRESSION | #N", "Follow a value back to where it came from", ask_why},
      {"x", "", "[/COUNT FORMAT SIZE] ADDRESS", "Show memory", examine},
      {"display", "", "[/FORMAT] EXPRESSION", "Show a value at each stop", display},
      {"undisplay", "", "[NUMBER]", "Stop showing it", undisplay},
      {"whatis", "", "EXPRESSION", "Show a type",
       [](Console& console, const Arguments& given) { show_type(console, given, false); }},
      {"ptype", "", "EXPRESSION", "The same, with its members",
       [](Console& console, const Arguments& given) { show_type(console, given, true); }},
      {"info locals", "", "", "Show the frame's variables", locals},
      {"info args", "", "", "Show its parameters", arguments},
      {"info registers", "", "[NAMES | all]", "Show the thread's registers", registers},
      {"echo", "", "TEXT", "Print some text", echo},
      {"set print elements", "", "COUNT | unlimited", "How much of an array is shown", limit_elements},
      always_so("set pagination", "off"),
      always_so("set confirm", "off"),
      always_so("set breakpoint pending", "on"),
  };
}

}  // namespace wg::debugger
