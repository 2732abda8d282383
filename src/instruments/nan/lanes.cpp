#include "instruments/nan/lanes.h"

#include "machine/sm/isa/shuffle.h"

namespace wg::nan {
namespace {

using hooks::Value;

constexpr u32 byte_of(u32 word, unsigned byte) { return (word >> (8 * byte)) & 0xff; }
constexpr bool is_same_but_for_sign(u32 one_byte, u32 other) { return ((one_byte ^ other) & 0x7f) == 0; }

Value value_at(Slot slot) {
  return {slot >= kUniformSlots ? Value::Kind::kUniform : Value::Kind::kRegister, u32{slot} % kUniformSlots};
}

// Null if no operand is a marked NaN.
const Mark* oldest_nan(const Step& step, const Element& element, unsigned lane) {
  const Mark* oldest = nullptr;
  for (const Field& operand : element.operands) {
    const Mark& mark = step.state.registers.at(operand.top_slot(), lane, operand.top_byte());
    if (mark != nullptr && mark->is_nan() && (oldest == nullptr || mark->sequence < (*oldest)->sequence))
      oldest = &mark;
  }
  return oldest;
}

void follow_element(const Step& step, const Element& element, unsigned lane) {
  const double result = step.result(element.result, lane);
  if (const Mark* mark = std::isnan(result) ? oldest_nan(step, element, lane) : nullptr)
    return step.give(element.result, lane, *mark);

  Formula formula{step.site.form.pattern};
  Input worst;
  for (size_t index = 0; index < element.operands.size(); ++index) {
    const Input operand = step.operand(element.operands[index], lane);
    formula.operands.at(index) = operand.value;
    // A minimum or a maximum passes on only what it picks.
    const bool is_dropped = formula.pattern.empty() && std::isnan(operand.value) != std::isnan(result);
    if (!is_dropped) worst.keep_worse(operand);
    if (!std::isnan(result)) step.launch.conduct.note_discarded(operand.mark);
  }
  if (std::isfinite(result)) return;

  const Formula meant = meant_formula(step.site, formula);
  // The infinity that an idiom adds is no operand of its function.
  if (worst.mark == nullptr && std::isinf(worst.value) && step.site.idiom.kind == Idiom::Kind::kLargeExponential)
    worst = Input(meant.pattern != formula.pattern ? meant.operands[0] : worst.value);
  const bool is_new = !formula.pattern.empty() && is_made_anew(result, worst);
  step.give(element.result, lane,
            is_new ? step.make_mark(lane, meant, result, element.result.format, worst) : passed_on(result, worst));
}

void note_discarded(const Step& step, std::span<const Slot> slots, u32 lanes) {
  for (const Slot slot : slots) {
    step.state.registers.for_each(slot, lanes, [&](unsigned /*lane*/, unsigned /*byte*/, const Mark& mark) {
      step.launch.conduct.note_discarded(mark);
    });
  }
}

// Where a byte goes is found by trial: one of its bits is changed, and the instruction is run again.
void trace_byte(const Step& step, Slot slot, unsigned byte, std::span<const Value> results) {
  constexpr u32 kProbe = 0x20;
  const Registers& registers = step.state.registers;
  const std::span<const u32, 32> actual = step.words(slot);
  hooks::Supposition other{{value_at(slot)}};
  u32 marked = 0;
  for (unsigned lane = 0; lane < 32; ++lane) {
    marked |= u32{registers.at(slot, lane, byte) != nullptr} << lane;
    other.values[0].words[lane] = actual[lane] ^ (bit(marked, lane) ? kProbe << (8 * byte) : 0);
  }
  if ((marked & step.lanes) == 0) return;
  std::vector<Value> changed(results.begin(), results.end());
  step.dispatch.suppose(step.warp, other, changed);

  for (const unsigned lane : SetBits(marked & step.lanes)) {
    const Mark& mark = registers.at(slot, lane, byte);
    const size_t given = step.launch.changes.size();
    for (size_t index = 0; index < results.size(); ++index) {
      const u32 word = results[index].words[lane], difference = word ^ changed[index].words[lane];
      for (unsigned to = 0; to < 4; ++to) {
        if (byte_of(difference, to) == kProbe && is_same_but_for_sign(byte_of(word, to), byte_of(actual[lane], byte)))
          step.launch.changes.push_back({step.site.writes[index], lane, to, mark});
      }
    }
    if (step.site.is_select && replaces_nan(step.site, *mark, results.front().words[lane]))
      step.launch.changes.push_back({step.site.writes.front(), lane, byte, mark});
    if (step.launch.changes.size() != given) continue;
    if (step.site.is_select) step.launch.conduct.note_discarded(mark);
    if (!step.site.is_select && !step.site.is_move) step.launch.conduct.note_tested(mark);
  }
}

}  // namespace

void follow_arithmetic(const Step& step) {
  const Registers& registers = step.state.registers;
  const u32 marked = registers.marked_lanes(step.site.reads) & step.lanes;
  for (const Element& element : step.site.form.elements) {
    for (const unsigned lane : SetBits(step.special_lanes(element.result) | marked))
      follow_element(step, element, lane);
  }
  if (!registers.is_clean() || !step.launch.changes.empty()) step.write();
}

void follow_test(const Step& step) {
  for (const Slot slot : step.site.reads) {
    step.state.registers.for_each(slot, step.lanes, [&](unsigned /*lane*/, unsigned /*byte*/, const Mark& mark) {
      step.launch.conduct.note_tested(mark);
    });
  }
  step.write();
}

void follow_bits(const Step& step) {
  const Site& site = step.site;
  const Registers& registers = step.state.registers;
  // A move under a guard is a select.
  if (site.is_move && site.is_guarded) {
    note_discarded(step, site.writes, step.lanes);
    note_discarded(step, site.reads, step.dispatch.active_lanes(step.warp) & ~step.lanes);
  }
  if ((registers.marked_lanes(site.reads) & step.lanes) != 0 && !site.writes.empty()) {
    std::vector<Value> results(site.writes.size());
    std::ranges::transform(site.writes, results.begin(), value_at);
    step.dispatch.suppose(step.warp, {}, results);
    for (const Slot slot : site.reads) {
      for (unsigned byte = 0; byte < 4 && registers.marked_lanes(slot) != 0; ++byte)
        trace_byte(step, slot, byte, results);
    }
  }
  step.write();
}

void follow_shuffle(const Step& step) {
  const Slot source = slot_of(step.dispatch.instruction().operands[2]);  // After a predicate and the result.
  const bool moves_marks = step.state.registers.marked_lanes(source) != 0 && !step.site.writes.empty();
  for (const unsigned lane : SetBits(moves_marks ? step.lanes : 0)) {
    const i32 named =
        sm::source_lane(step.dispatch.effects().shuffle, static_cast<i32>(lane),
                        step.dispatch.source(1, step.thread(lane)), step.dispatch.source(2, step.thread(lane)));
    const u32 from = 1U << (named < 0 ? lane : static_cast<unsigned>(named));
    step.state.registers.for_each(source, from, [&](unsigned /*from*/, unsigned byte, const Mark& mark) {
      step.launch.changes.push_back({step.site.writes.front(), lane, byte, mark});
    });
  }
  step.write();
}

// The lanes hold eight rows of eight halves.
void follow_transposition(const Step& step) {
  for (const Slot slot : step.site.writes.size() == 1 ? step.site.reads : std::vector<Slot>()) {
    step.state.registers.for_each(slot, step.lanes, [&](unsigned lane, unsigned byte, const Mark& mark) {
      const unsigned half = 2 * lane + byte / 2, to = half % 8 * 8 + half / 8;
      step.launch.changes.push_back({step.site.writes.front(), to / 2, to % 2 * 2 + byte % 2, mark});
    });
  }
  step.write();
}

// Its result is a uniform register, so its source is as it was.
void follow_reduction(const Step& step) {
  if (step.site.writes.empty()) return;
  const Field result{step.site.writes.front(), sm::kFp32};
  const unsigned first = lowest_bit(step.lanes);
  Input worst;
  for (const Slot slot : step.site.reads) {
    step.state.registers.for_each(slot, step.lanes, [&](unsigned /*lane*/, unsigned /*byte*/, const Mark& mark) {
      const Input picked(step.result(result, first), mark);
      picked.mark != nullptr ? worst.keep_worse(picked) : step.launch.conduct.note_discarded(mark);
    });
  }
  step.give(result, first, worst.mark);
  step.write();
}

}  // namespace wg::nan
