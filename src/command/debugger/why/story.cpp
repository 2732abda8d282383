// Gathers a slice's steps into entries.
#include "command/debugger/why/story.h"

#include <cmath>

#include "support/text.h"

namespace wg::debugger {
namespace {

using wire::Cell;
using wire::Link;
using wire::Step;
using Use = wire::Link::Use;

// A register may hold two halves.
template <class Test>
bool holds_for_any(const Story::Shown& value, Test test) {
  if (!value.bits || !records::is_float(value.type)) return false;
  const bool is_pair = records::size_of(value.type) == 2 && value.bytes == 4;
  return test(records::value_of(value.type, *value.bits)) ||
         (is_pair && test(records::value_of(value.type, *value.bits >> 16)));
}

bool is_transfer(const Step& step) { return step.kind >= Step::Kind::kHostCopy && step.kind <= Step::Kind::kStandIn; }

bool has_data(const Step& step) { return std::ranges::count(step.inputs, Use::kData, &Link::use) != 0; }

void add_registers(const Term& term, std::vector<Cell>& cells) {
  using Op = Term::Op;
  if (term.op == Op::kRegister || term.op == Op::kSettledRegister) cells.push_back({Cell::Kind::kRegister, term.value});
  if (term.op == Op::kUniformRegister) cells.push_back({Cell::Kind::kUniform, term.value});
  if (term.op == Op::kPredicate) cells.push_back({Cell::Kind::kPredicate, term.value});
  for (const Term& operand : term.operands) add_registers(operand, cells);
}

// Of a double it is the word with the exponent, and of a long integer the low one.
Cell cell_of(Debugger& debugger, const Context& context, const Value& value) {
  const u32 bytes = low_word(value.type->bytes()), offset = value.type->bare().element == Element::kF64 ? 4 : 0;
  const Value word = value.part(context.types().number(bytes >= 4   ? Element::kU32
                                                       : bytes == 2 ? Element::kU16
                                                                    : Element::kU8),
                                offset);
  Term term = word.term();
  while (term.op == Term::Op::kBits) term = Term(term.operands[0]);
  if (term.op == Term::Op::kLoad) {
    Cell cell = debugger.inferior().ask(
        wire::AskCell{context.thread(), static_cast<wire::Space>(term.value), context.evaluate(term.operands[0])});
    cell.bytes = std::min(bytes, 4U);
    return cell;
  }
  std::vector<Cell> cells;
  add_registers(term, cells);
  const bool is_stored =
      term.operands.empty() || (term.op == Term::Op::kShiftRight && term.operands[1].op == Term::Op::kConstant);
  if (cells.size() != 1 || !is_stored)
    throw Refusal("why needs one variable, element or register, and not a computed value");
  return cells.front();
}

}  // namespace

bool is_nan(const Story::Shown& value) {
  return holds_for_any(value, [](long double number) { return std::isnan(number); });
}
bool is_odd(const Story::Shown& value) {
  return holds_for_any(value, [](long double number) { return !std::isfinite(number); });
}

Story why(Debugger& debugger, std::string_view expression, bool by_instructions) {
  debugger.halt();
  const Context context = debugger.context();
  const Value value = context.value_of(expression);
  if (!value.type->is_scalar()) throw Refusal("why follows one number; name an element or a member");
  const Cell cell = cell_of(debugger, context, value);
  const bool is_raw = !value.address && trim(expression).starts_with('$');
  const Story::Shown root{is_raw ? Element::kUnknown : value.type->bare().element, context.evaluate(value.term()),
                          low_word(value.type->bytes())};
  return {debugger, debugger.inferior().ask(wire::AskWhy{context.thread(), context.calls(), {cell}}), root,
          by_instructions};
}

Story why(Debugger& debugger, const Story& earlier, u64 number, bool by_instructions) {
  const Story::Entry& entry = earlier.entry(number);
  const Step& step = earlier.step_of(entry);
  if (step.kind != Step::Kind::kInstruction) throw Refusal(text("no kernel made #{}", number));
  return {debugger, debugger.inferior().ask(wire::AskWhy{step.thread, 0, {step.result}, step.moment}), entry.value,
          by_instructions};
}

Story::Story(Debugger& debugger, wire::Slice slice, const Shown& root, bool by_instructions)
    : debugger_(debugger), slice_(std::move(slice)), by_instructions_(by_instructions) {
  const Link link = past_moves(slice_.roots.at(0));
  const Step& first = slice_.steps.at(link.from);
  const Shown value = value_of(link, {.only_moves = true}, root);
  if (first.kind != Step::Kind::kInstruction && !is_transfer(first)) {
    lone_origin_ = text("{}: {}", word_value(value), word_origin(first));
    return;
  }
  walk({entry_for(link, value), link.from, value, Use::kData});
  while (!data_.empty() || !aside_.empty()) {
    auto& queue = data_.empty() ? aside_ : data_;
    const auto [visit, exit] = queue.front();
    queue.pop_front();
    leave(visit, exit);
  }
}

const Story::Entry& Story::entry(u64 number) const {
  if (number - 1 >= entries_.size()) throw Refusal(text("the last answer of why has no #{}", number));
  return entries_[number - 1];
}

SourceLine Story::line_of(const Step& step) {
  const auto [line, is_new] = lines_.try_emplace({step.launch, step.pc});
  if (const wire::Launch& launch = launch_of(step.launch); is_new && launch.has_lines) {
    Module& module = debugger_.program().module_of(debugger_.inferior(), launch);
    const InlineChain chain = visible_chain(module, launch.entry, module.run_at(step.pc));
    if (!chain.empty()) line->second = chain.front();
  }
  return line->second;
}

Story::Key Story::key_of(u32 index) {
  const Step& step = slice_.steps[index];
  if (step.kind != Step::Kind::kInstruction) return {0, step.moment.epoch, "", 0};
  if (by_instructions_) return {step.launch, step.pc, "", 0};
  const SourceLine line = line_of(step);
  return {step.launch, 0, line.file, line.line};
}

// An index or a parameter is fetched once, under the line that happens to need it first.
bool Story::is_given(const Step& step) const {
  const auto is_parameter = [&](const Link& input) { return slice_.steps[input.from].kind == Step::Kind::kParameter; };
  return !special_register_of(step).empty() ||
         (step.only_moves && step.inputs.size() == 1 && is_parameter(step.inputs.front()));
}

// As the address of a variable on the stack is.
bool Story::is_fixed(u32 index, unsigned depth) {
  constexpr unsigned kDeepest = 100;
  if (const auto known = is_fixed_.find(index); known != is_fixed_.end()) return known->second;
  const Step& step = slice_.steps[index];
  if (step.kind == Step::Kind::kParameter) return name_of(step.result, 0, step.launch).words.empty();
  const auto is_fixed_too = [&](const Link& input) {
    return input.use != Use::kData || is_fixed(input.from, depth + 1);
  };
  return is_fixed_[index] = step.kind == Step::Kind::kInstruction && depth < kDeepest &&
                            special_register_of(step).empty() && std::ranges::all_of(step.inputs, is_fixed_too);
}

// Code with no line, such as a division's slow path, counts with the line that uses its result.
bool Story::belongs_with(u32 index, const Entry& entry) {
  const Step &step = slice_.steps[index], &own = slice_.steps[entry.step];
  if (step.kind != Step::Kind::kInstruction || step.launch != own.launch) return false;
  return key_of(index) == key_of(entry.step) || (!by_instructions_ && (line_of(step).file.empty() || is_given(step)));
}

// Spills, the registers that a callee saves, and the optimiser's own copies have lines that mean nothing.
Link Story::past_moves(Link link) const {
  const auto is_private = [](const Cell& cell) { return !cell.is_memory() || cell.kind == Cell::Kind::kLocal; };
  while (!by_instructions_) {
    const Step& step = slice_.steps[link.from];
    if (step.kind != Step::Kind::kInstruction || !step.only_moves || step.inputs.size() != 1 ||
        !is_private(step.result))
      break;
    const Link& input = step.inputs.front();
    const Step& source = slice_.steps[input.from];
    const bool is_optimised =
        !debugger_.program().module_of(debugger_.inferior(), launch_of(step.launch)).dwarf().has_variables();
    const bool is_spill = step.result.is_memory() || input.cell.is_memory();
    if ((!is_optimised && !is_spill) || input.use != Use::kData || !is_private(input.cell) ||
        source.kind != Step::Kind::kInstruction || source.thread != step.thread)
      break;
    link.from = input.from;
  }
  return link;
}

// What reads a value knows its type, or else what made it does.
Story::Shown Story::value_of(const Link& link, const Step& reader, const Shown& result) const {
  if (link.cell.kind == Cell::Kind::kPredicate) return {Element::kU8, link.bits, 1};
  const bool is_like_result = link.is_accumulator || link.cell.kind == Cell::Kind::kTensor;
  Shown value{link.use != Use::kData ? Element::kUnknown
              : is_like_result       ? reader.out
                                     : reader.in,
              link.bits, link.cell.bytes};
  if (link.use == Use::kData && reader.only_moves) {
    const bool is_piece = records::size_of(result.type) > result.bytes;
    const bool is_same_word = !link.bits || result.bytes > 4 || (result.bytes <= link.cell.bytes && !is_piece);
    value = is_same_word && result.bits ? result : Shown{result.type, link.bits, link.cell.bytes};
  }
  if (value.type == Element::kF64 && value.bytes != sizeof(double)) value.bits.reset();
  for (const Step* source = &slice_.steps[link.from]; value.type == Element::kUnknown && has_data(*source);) {
    if (!source->only_moves || source->inputs.front().use != Use::kData) {
      value.type = source->out == Element::kF64 ? Element::kUnknown : source->out;
      break;
    }
    source = &slice_.steps[source->inputs.front().from];
  }
  return value;
}

void Story::walk(const Visit& visit) {
  std::vector<Exit> exits;
  // Breadth first, so that the inputs that are named are those of the pass that is shown.
  std::deque<Visit> data{visit}, aside;
  while (!data.empty() || !aside.empty()) {
    std::deque<Visit>& pending = data.empty() ? aside : data;
    const Visit here = pending.front();
    pending.pop_front();
    if (!walked_.emplace(visit.entry, here.step).second) continue;
    const Step& step = slice_.steps[here.step];
    const bool is_own_step = here.step == entries_[visit.entry].step;
    if (!step.is_followed && is_own_step) entries_[visit.entry].is_cut_short = true;
    const bool is_routine = !by_instructions_ && line_of(step).file.empty() && !entries_[visit.entry].line.file.empty();
    const bool uses_stack = step.result.kind == Cell::Kind::kLocal ||
                            (has_data(step) && step.inputs.front().cell.kind == Cell::Kind::kLocal);
    if (!special_register_of(step).empty())
      exits.push_back({{.use = here.use, .from = here.step}, here.step, here.value});
    for (const Link& input : step.inputs) {
      if (uses_stack && input.use == Use::kAddress && is_fixed(input.from)) continue;
      Link link = past_moves(input);
      const Shown value = value_of(link, step, here.value);
      // A routine such as division picks its special results by branches.
      if (is_routine && link.use == Use::kCondition) link.use = Use::kData;
      link.use = here.step == visit.step || here.use == Use::kData ? link.use : here.use;
      if (!belongs_with(link.from, entries_[visit.entry])) {
        exits.push_back({link, here.step, value});
      } else {
        (link.use == Use::kData ? data : aside).push_back({visit.entry, link.from, value, link.use});
      }
    }
  }
  std::ranges::stable_sort(exits, {},
                           [](const Exit& exit) { return std::pair(!is_nan(exit.value), !is_odd(exit.value)); });
  for (const Exit& exit : exits)
    (visit.use == Use::kData && exit.link.use == Use::kData ? data_ : aside_).emplace_back(visit, exit);
}

void Story::leave(const Visit& visit, const Exit& exit) {
  constexpr size_t kMostInputs = 12;
  const Step& source = slice_.steps[exit.link.from];
  std::string words;
  if (exit.link.from != exit.reader && (source.kind == Step::Kind::kInstruction || is_transfer(source))) {
    const size_t index = entry_for(exit.link, exit.value);
    walk({index, exit.link.from, exit.value, exit.link.use == Use::kData ? visit.use : Use::kAddress});
    if (!linked_.emplace(visit.entry, index).second) return;
    const char* pass = entries_[index].step == exit.link.from || is_transfer(source) ? "" : "like ";
    words =
        exit.link.use == Use::kData ? text("{} ({}#{})", word_input(exit), pass, index + 1) : text("#{}", index + 1);
  } else if (entries_[visit.entry].inputs[exit.link.use].size() < kMostInputs) {
    words = word_input(exit);
    if (!named_.emplace(visit.entry, words.substr(0, words.find_first_of("=["))).second) return;
  }
  if (!words.empty()) entries_[visit.entry].inputs[exit.link.use].push_back(std::move(words));
}

size_t Story::entry_for(const Link& link, const Shown& value) {
  const auto [known, is_new] = by_key_.try_emplace(key_of(link.from), entries_.size());
  if (!is_new) return known->second;
  const Step& step = slice_.steps[link.from];
  Entry entry{link.from, value, link.allocation};
  if (step.kind == Step::Kind::kInstruction) {
    entry.line = line_of(step);
    entry.maker = maker_of(link.from, value, entry);
  }
  entries_.push_back(std::move(entry));
  return known->second;
}

// A NaN or an infinity is followed to where, within the entry, it first is one.
std::optional<u32> Story::maker_of(u32 index, Shown value, const Entry& entry) {
  std::optional<u32> maker;
  while (true) {
    const Step& step = slice_.steps[index];
    if (!step.only_moves || (!has_data(step) && step.is_followed)) maker = index;
    const auto next = std::ranges::find_if(step.inputs, [&](const Link& input) {
      const Shown own = value_of(input, step, value);
      const bool is_carried = step.only_moves || (is_odd(value) && is_odd(own) && is_nan(own) == is_nan(value));
      return input.use == Use::kData && is_carried && belongs_with(past_moves(input).from, entry);
    });
    if (next == step.inputs.end()) return maker;
    value = value_of(*next, step, value);
    index = past_moves(*next).from;
  }
}

}  // namespace wg::debugger
