#include "instruments/nan/products.h"

#include <cstring>

#include "machine/sm/access.h"

namespace wg::nan {
namespace {

using sass::Operand;

constexpr unsigned kProductRows = 16, kLineBytes = 16;

// The numbers of a run of registers.
std::vector<Field> fields_of(Slot first, unsigned registers, Format format, bool is_negated = false) {
  std::vector<Field> fields;
  for (unsigned bits = 0; first != kNoSlot && bits < 32 * registers; bits += format.width())
    fields.push_back({static_cast<Slot>(first + bits / 32), format, static_cast<u8>(bits % 32), 0, is_negated});
  return fields;
}

std::vector<Field> fields_of(const Operand& operand, const hooks::Effects& effects, size_t from_read, Format format) {
  const Slot first = slot_of(operand);
  for (size_t index = from_read; index < effects.reads.size(); ++index) {
    const hooks::RegisterRange& range = effects.reads[index];
    if (!range.uniform && range.first == first) return fields_of(first, range.count, format, operand.negated);
  }
  return {};
}

// Calls `visit(index, input)` for the numbers in a line of shared memory.
void for_each_in_line(const hooks::Dispatch& dispatch, Memories& memories, Location line, Format format,
                      const auto& visit) {
  const u8* bytes =
      dispatch.shared_memory(low_word(line.address >> sm::kSharedOffsetBits)) + (line.address & sm::kSharedOffsetMask);
  std::array<const Mark*, kLineBytes> marks{};
  for (const auto& [offset, mark] : memories.load(line, kLineBytes)) marks[offset] = &mark;
  const unsigned size = format.width() / 8;
  for (unsigned offset = 0; offset < kLineBytes; offset += size) {
    u64 bits = 0;
    std::memcpy(&bits, bytes + offset, size);
    const Mark* mark = marks[offset + size - 1];
    visit(offset / size, mark != nullptr ? Input(sm::widen(format, bits), *mark) : Input(sm::widen(format, bits)));
  }
}

// The worst factor of each row of A and each column of B.
class Factors {
 public:
  Factors(const Step& step, Memories& memories)
      : step_(step), memories_(memories), format_(format_of(step.site.arithmetic.in, step.dispatch.instruction())) {
    const hooks::Effects& effects = step.dispatch.effects();
    const std::vector<Operand>& operands = step.dispatch.instruction().operands;
    const bool has_a = operands[1].kind == Operand::Kind::kRegister;
    if (has_a) read_a(fields_of(operands[1], effects, 0, format_));
    if (effects.memory.kind == hooks::MemoryUse::Kind::kWarpgroupOperands) {
      read_shared(operands[has_a ? 2 : 1], has_a);
    } else {
      read_b(fields_of(operands[2], effects, slot_of(operands[1]) != kNoSlot ? 1 : 0, format_));
    }
    // Pairs of quads have layouts of their own, so there any factor may be the one.
    if (effects.needs_whole_warp || effects.memory.kind != hooks::MemoryUse::Kind::kNone) return;
    for (std::vector<Input>* all : {&rows, &columns}) {
      for (const Input& input : *all) all->front().keep_worse(input);
      std::fill(all->begin() + 1, all->end(), all->front());
    }
  }

  std::vector<Input> rows = std::vector<Input>(kProductRows), columns = std::vector<Input>(8);

 private:
  // A group of four lanes holds a row. Its registers, or pairs for doubles, alternate with the row eight further.
  void read_a(const std::vector<Field>& fields) {
    const bool has_eight_rows = step_.site.form.elements.size() == 2;
    for (const Field& field : fields) {
      const unsigned index = (field.slot - fields.front().slot) / (format_.width() == 64 ? 2U : 1U);
      for (const unsigned lane : SetBits(step_.lanes))
        rows[lane / 4 + (has_eight_rows ? 0 : index % 2 * 8)].keep_worse(step_.operand(field, lane));
    }
  }

  void read_b(const std::vector<Field>& fields) {
    for (const Field& field : fields) {
      for (const unsigned lane : SetBits(step_.lanes)) columns[lane / 4].keep_worse(step_.operand(field, lane));
    }
  }

  // The lines of A come first.
  void read_shared(const Operand& descriptors, bool has_a) {
    std::vector<u32> lines;
    step_.dispatch.operand_lines(step_.warp, lines);
    columns.resize(2 * step_.site.form.elements.size());
    if (lines.empty()) return;
    const size_t dense_depth = step_.site.arithmetic.products / kProductRows / columns.size();
    const size_t of_b = columns.size() * dense_depth * format_.width() / 8 / kLineBytes;
    const auto is_transposed = [&](std::string_view suffix) {
      return std::ranges::count(descriptors.suffixes, suffix) != 0;
    };
    if (!has_a) read_lines(std::span(lines).first(lines.size() - of_b), is_transposed("tnspA"), rows);
    read_lines(std::span(lines).last(of_b), is_transposed("tnspB"), columns);
  }

  // Lines run along the depth, or across it if the matrix is transposed.
  void read_lines(std::span<const u32> lines, bool is_transposed, std::vector<Input>& worst) {
    const size_t across = is_transposed ? 8 * kLineBytes / format_.width() : 1;
    const size_t together = lines.size() * across / worst.size();
    for (size_t at = 0; at < lines.size(); ++at) {
      for_each_in_line(step_.dispatch, memories_, Location::shared(step_.dispatch.rank(), lines[at]), format_,
                       [&](unsigned index, const Input& input) {
                         worst.at(at / together * across + (is_transposed ? index : 0)).keep_worse(input);
                       });
    }
  }

  const Step& step_;
  Memories& memories_;
  Format format_;
};

}  // namespace

Form product_form(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const Format format = format_of(effects.arithmetic.out, instruction);
  const unsigned registers = effects.writes.front().count;
  const bool has_shared_a = instruction.operands[1].kind != Operand::Kind::kRegister;
  const Operand& addends = instruction.operands.at(has_shared_a ? 2 : 3);
  const std::vector<Field> added = fields_of(slot_of(addends), registers, format, addends.negated);
  Form form{.pattern = "a matrix product with the factors {} and {} and the addend {}"};
  for (const Field& result : fields_of(effects.writes.front().first, registers, format)) {
    form.elements.push_back({result});
    if (!added.empty()) form.elements.back().operands = {added[form.elements.size() - 1]};
  }
  return form;
}

// A lane has two neighbours in a row, two in the row eight further, and then the same for each next eight columns.
void follow_product(const Step& step, Memories& memories) {
  const std::vector<Element>& elements = step.site.form.elements;
  const bool adds = step.dispatch.effects().memory.kind == hooks::MemoryUse::Kind::kNone ||
                    step.dispatch.source_predicate(0, step.warp) != 0;
  std::optional<Factors> factors;
  for (unsigned index = 0; index < elements.size(); ++index) {
    const auto& [field, addends] = elements[index];
    for (const unsigned lane : SetBits(step.special_lanes(field))) {
      if (!factors) factors.emplace(step, memories);
      const Input& row = factors->rows[lane / 4 + index / 2 % 2 * 8];
      const Input& column = factors->columns.at(index / 4 * 8 + lane % 4 * 2 + index % 2);
      const Input addend = adds && !addends.empty() ? step.operand(addends.front(), lane) : Input();
      Input worst = addend;
      worst.keep_worse(row);
      worst.keep_worse(column);

      const double result = step.result(field, lane);
      // With no infinity, a NaN comes from a scale, which is not followed.
      const bool is_new = is_made_anew(result, worst) && (std::isinf(result) || std::isinf(worst.value));
      const Formula formula{step.site.form.pattern, {row.value, column.value, addend.value}};
      step.give(field, lane,
                is_new ? step.make_mark(lane, formula, result, field.format, worst) : passed_on(result, worst));
    }
  }
  step.write();
}

}  // namespace wg::nan
