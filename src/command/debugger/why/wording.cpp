// Puts a story's entries into words.
#include "code/listing/names.h"
#include "command/analysis/host_frames.h"
#include "command/debugger/session/phrases.h"
#include "command/debugger/why/story.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

using wire::Cell;
using wire::Step;
using Use = wire::Link::Use;

std::string word_register(const Cell& cell) {
  constexpr u64 kFirstUniformPredicate = 8;
  const u64 number = cell.address - (cell.bytes == sizeof(double) ? 1 : 0);
  if (cell.kind == Cell::Kind::kPredicate)
    return number < kFirstUniformPredicate ? text("P{}", number) : text("UP{}", number - kFirstUniformPredicate);
  return text("{}R{}", cell.kind == Cell::Kind::kUniform ? "U" : "", number);
}

}  // namespace

std::string special_register_of(const Step& step) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 2> kIndices{
      {{"SR_TID.", "threadIdx"}, {"SR_CTAID.", "blockIdx"}}};
  const std::string_view words = step.words;
  for (const auto& [name, meaning] : kIndices) {
    const size_t at = words.find(name);
    if (at != std::string_view::npos) return text("{}.{}", meaning, lower_case(words.substr(at + name.size(), 1)));
  }
  return words.ends_with("SR_LANEID") ? "$lane" : "";
}

// Where nothing says what a word is, it is a float if it would be a usual one, as no usual integer is that large.
std::string word_value(const Story::Shown& value) {
  if (!value.bits) return "a value";
  const u64 bits = *value.bits;
  if (value.type == Element::kUnknown) {
    const u64 exponent = field(bits, 30, 23);
    const bool is_float =
        value.bytes == 4 && exponent > 0x60 && (exponent < 0xa0 || (exponent == 0xff && bits <= 0xff80'0000));
    return is_float ? word_value({Element::kF32, bits})
                    : format_number(value.bytes == 8 ? Element::kI64 : Element::kI32, bits);
  }
  if (records::size_of(value.type) > value.bytes) return text("the bits {:#x}", bits);
  const auto number = [&](u64 own) {
    return is_nan({value.type, own, records::size_of(value.type)})
               ? "nan"
               : format_number(value.type, own & low_mask(8 * records::size_of(value.type)));
  };
  const bool is_pair =
      records::is_float(value.type) && records::size_of(value.type) == 2 && value.bytes == 4 && bits >> 16 != 0;
  return is_pair ? text("{{{}, {}}}", number(bits & 0xffff), number(bits >> 16)) : number(bits);
}

const wire::Launch& Story::launch_of(u64 number) const {
  const auto found = std::ranges::find(slice_.launches, number, &wire::Launch::number);
  return found != slice_.launches.end() ? *found : debugger_.halt().launch;
}

Naming::Name Story::name_of(const Cell& cell, u64 allocation, u64 launch) {
  return namings_.try_emplace(launch, debugger_, launch_of(launch)).first->second.of(cell, allocation);
}

std::string Story::host_line_of(const std::vector<records::HostFrame>& stack) {
  const std::optional<SourceLine> line = analysis::own_line_of(stack);
  if (!line) return "";
  return text("{}  {}", short_place(*line), trim(source_text(debugger_.program(), *line)));
}

std::string Story::word_origin(const Step& step) {
  switch (step.kind) {
    case Step::Kind::kParameter: return "it is a parameter of the launch";
    case Step::Kind::kHostCopy: return text("copied from the host, as byte {} of {}", step.offset, step.size);
    case Step::Kind::kDeviceCopy: return text("copied, as byte {} of {}", step.offset, step.size);
    case Step::Kind::kFill: return "set by a fill";
    case Step::Kind::kStandIn:
      return text("computed by the stand-in for {}, which is not followed further", step.words);
    case Step::Kind::kHost: return "the host wrote it";
    case Step::Kind::kInitial: return "as the module was loaded";
    case Step::Kind::kUnwritten: return "UNINITIALISED: nothing had written it";
    case Step::Kind::kDriver: return "a call to the driver gave it";
    case Step::Kind::kForgotten: return "older than the history, which --history makes longer";
    default: return text("not known, as {}", step.words);
  }
}

std::string Story::word_input(const Exit& exit) {
  const Step &reader = slice_.steps[exit.reader], &source = slice_.steps[exit.link.from];
  Shown value = exit.value;
  if (exit.link.from == exit.reader) return text("{} = {}", special_register_of(source), word_value(value));
  const Naming::Name name = exit.link.cell.is_memory() && reader.kind == Step::Kind::kInstruction
                                ? name_of(exit.link.cell, exit.link.allocation, reader.launch)
                                : Naming::Name{};
  if (source.kind == Step::Kind::kParameter && (name.words.empty() || name.type == Element::kU64)) return name.words;
  if (value.type == Element::kUnknown && records::size_of(name.type) <= value.bytes) value.type = name.type;
  std::string words = name.words.empty() ? word_value(value)
                      : value.bits       ? text("{} = {}", name.words, word_value(value))
                                         : name.words;
  const bool is_end = source.kind > Step::Kind::kStandIn;
  return is_end ? text("{} ({})", words, word_origin(source)) : words;
}

std::string Story::word_instruction(const Step& step, const Shown& result) const {
  constexpr size_t kMostOperands = 6;
  std::vector<std::string> operands;
  for (const wire::Link& input : step.inputs) {
    if (input.cell.is_memory() || input.use != Use::kData) continue;
    operands.push_back(text("{} = {}", word_register(input.cell), word_value(value_of(input, step, result))));
  }
  return operands.empty() || operands.size() > kMostOperands ? step.words
                                                             : text("{}  with {}", step.words, joined(operands, ", "));
}

std::string Story::word_entry(const Entry& entry) {
  const Step& step = slice_.steps[entry.step];
  std::string heading, body;
  if (step.kind == Step::Kind::kInstruction) {
    const wire::Launch& launch = launch_of(step.launch);
    const std::string kernel = short_name(launch.kernel);
    heading = entry.line.file.empty()
                  ? host_line_of(launch.stack)
                  : text("{}  {}", short_place(entry.line), trim(source_text(debugger_.program(), entry.line)));
    if (heading.empty()) heading = text("{}, which has no lines", kernel);
    const std::string place = step.result.is_memory() ? name_of(step.result, entry.allocation, step.launch).words : "";
    body = text("    {}{}, by {} in {}, launch {}\n", place.empty() ? "" : place + " = ", word_value(entry.value),
                word_thread(step.thread, launch), kernel, launch.number);
    const Step& maker = slice_.steps[entry.maker.value_or(entry.step)];
    const Module& module = debugger_.program().module_of(debugger_.inferior(), launch);
    const bool is_in_routine = line_of(maker).file.empty() && !entry.line.file.empty();
    body += text("    {}{}\n", word_instruction(maker, maker.only_moves ? entry.value : Shown{}),
                 is_in_routine ? text(", in {}", module.symbol_at(maker.pc).first) : "");
  } else {
    const auto with_stack = std::ranges::find_if(
        slice_.steps, [&](const Step& other) { return other.moment == step.moment && !other.stack.empty(); });
    heading = with_stack != slice_.steps.end() ? host_line_of(with_stack->stack) : "";
    if (heading.empty()) heading = "a call of the host's";
    body = text("    {}, {}\n", word_value(entry.value), word_origin(step));
  }
  for (const auto& [use, inputs] : entry.inputs) {
    const char* label = use == Use::kData      ? "from"
                        : use == Use::kAddress ? "at an address from"
                                               : "on a condition from";
    if (!inputs.empty()) body += text("    {} {}\n", label, joined(inputs, ", "));
  }
  return text("{}\n{}", heading, body);
}

std::string Story::tell(size_t most_entries) {
  if (entries_.empty()) return lone_origin_ + "\n";
  std::string words;
  for (size_t index = 0; index < std::min(entries_.size(), most_entries); ++index) {
    words += text("{:<3} {}", text("#{}", index + 1), word_entry(entries_[index]));
    if (entries_[index].is_cut_short)
      words += text("    not followed further; `why #{}` goes on from here\n", index + 1);
  }
  if (entries_.size() > most_entries)
    words += text("There are {} more. `why #N` goes on from any of them, and `why/a` shows all.\n",
                  entries_.size() - most_entries);
  return words;
}

}  // namespace wg::debugger
