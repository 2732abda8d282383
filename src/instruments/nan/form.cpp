#include "instruments/nan/form.h"

#include "code/sass/queries.h"
#include "support/text.h"

namespace wg::nan {
namespace {

using Computation = hooks::Arithmetic::Kind;
using hooks::Number;
using sass::has_modifier;
using sass::Operand;
using Operands = std::vector<const Operand*>;

bool has_suffix(const Operand& operand, std::string_view suffix) {
  return std::ranges::count(operand.suffixes, suffix) != 0;
}

// An immediate pair of halves is printed as two numbers.
Operands sources_of(const sass::Instruction& instruction, bool has_pairs) {
  Operands sources;
  for (size_t at = 1; at < instruction.operands.size(); ++at) {
    const Operand& operand = instruction.operands[at];
    if (!sass::is_predicate(operand)) sources.push_back(&operand);
    if (has_pairs && operand.kind == Operand::Kind::kNumber) ++at;
  }
  return sources;
}

Field field_of(const Operands& sources, size_t index, Format format, unsigned shift = 0) {
  const Operand& operand = *sources.at(index);
  if (has_suffix(operand, "H1")) shift += 16;
  for (const unsigned byte : {1U, 2U, 3U}) shift += has_suffix(operand, text("B{}", byte)) ? 8 * byte : 0;
  const auto source = static_cast<u8>(format.width() == 64 ? 2 * index : index);
  return {slot_of(operand), format, static_cast<u8>(shift), source, operand.negated, operand.absolute};
}

Field half_of(const Operands& sources, size_t index, Format format, unsigned half) {
  const Operand& operand = *sources[index];
  if (has_suffix(operand, "F32")) return field_of(sources, index, sm::kFp32);
  const bool is_crossed = has_suffix(operand, "H0_NH1");
  const bool is_high = has_suffix(operand, "H1_H1") || (!has_suffix(operand, "H0_H0") && (half == 1) != is_crossed);
  Field field = field_of(sources, index, format, is_high ? 16 : 0);
  field.is_negated = field.is_negated != (is_crossed && half == 0);
  return field;
}

Field float_of_pair(const Operands& sources, size_t index, unsigned which) {
  const Operand& operand = *sources[index];
  Field field = field_of(sources, index, sm::kFp32);
  field.source = static_cast<u8>(2 * index + which);
  const bool is_high = !has_suffix(operand, "F32") && (which == 1) != has_suffix(operand, "LO_HI");
  if (is_high && field.slot != kNoSlot) ++field.slot;
  return field;
}

std::string function_pattern(const sass::Instruction& instruction) {
  const std::string name = lower_case(instruction.modifiers.front());
  if (name.starts_with("rcp")) return "1 / {}";
  if (name.starts_with("rsq")) return "rsqrt({})";
  return (name == "ex2" ? "exp2" : name == "lg2" ? "log2" : name) + "({})";
}

std::string conversion_pattern(Format to) {
  return to == sm::kFp16 ? "half({})" : to == sm::kBf16 ? "bfloat16({})" : "float({})";
}

// The results of both kinds of function, and of conversions, one from each half or word.
Form of_one_operand(const sass::Instruction& instruction, Slot result, Format in, Format out, unsigned count) {
  Form form;
  for (unsigned index = 0; index < count; ++index) {
    form.elements.push_back({{result, out, static_cast<u8>(index * out.width())},
                             {field_of(sources_of(instruction, false), 0, in, index * in.width())}});
  }
  return form;
}

// The first source goes above the second, and the low bytes of a third above both.
Form packing_form(const sass::Instruction& instruction, Slot result, Format in, Format out) {
  const Operands sources = sources_of(instruction, false);
  const bool takes_two = in == sm::kFp32 && out.width() < 32 && !has_modifier(instruction, "MERGE_C");
  Form form = of_one_operand(instruction, result, in, out, in == sm::kFp32 ? 1 : 2);
  if (takes_two) {
    form.elements.front().result.shift = static_cast<u8>(out.width());
    form.elements.push_back({{result, out}, {field_of(sources, 1, in)}});
  }
  for (unsigned byte = 0; out.width() == 8 && byte < 2 && !has_modifier(instruction, "RS"); ++byte) {
    form.elements.push_back(
        {{result, out, static_cast<u8>(16 + 8 * byte)}, {field_of(sources, sources.size() - 1, out, 8 * byte)}});
  }
  form.pattern = conversion_pattern(out);
  return form;
}

// Halves in, and a float added and out.
Form mixed_form(const sass::Instruction& instruction, Slot result) {
  const Operands sources = sources_of(instruction, false);
  Element element{{result, sm::kFp32}};
  for (size_t index = 0; index + 1 < sources.size(); ++index)
    element.operands.push_back(field_of(sources, index, has_modifier(instruction, "BF16") ? sm::kBf16 : sm::kFp16));
  element.operands.push_back(field_of(sources, sources.size() - 1, sm::kFp32));
  element.operands.back().source = 2;
  return {{element}, sources.size() == 2 ? "{} + {}" : "{} * {} + {}"};
}

Form arithmetic_form(const sass::Instruction& instruction, const hooks::Arithmetic& arithmetic, Slot result) {
  const Format in = format_of(arithmetic.in, instruction), out = format_of(arithmetic.out, instruction);
  const bool has_halves = is_half(arithmetic.in), has_pairs = arithmetic.elements == 2;
  const Operands sources = sources_of(instruction, has_halves && has_pairs);
  Form form;
  for (unsigned which = 0; which < (has_pairs && in == out ? 2U : 1U); ++which) {
    Element& element = form.elements.emplace_back(Element{has_halves ? Field{result, out, static_cast<u8>(16 * which)}
                                                                     : Field{static_cast<Slot>(result + which), out}});
    for (size_t index = 0; index < sources.size(); ++index) {
      element.operands.push_back(!has_pairs   ? field_of(sources, index, in)
                                 : has_halves ? half_of(sources, index, in, which)
                                              : float_of_pair(sources, index, which));
    }
  }
  form.pattern = arithmetic.kind == Computation::kAdd        ? "{} + {}"
                 : arithmetic.kind == Computation::kMultiply ? "{} * {}"
                 : arithmetic.kind == Computation::kFused    ? "{} * {} + {}"
                                                             : "";
  return form;
}

Form function_form(const sass::Instruction& instruction, Number number, Slot result) {
  const Format format = number == Number::kNone ? kFp64High : format_of(number, instruction);
  const bool is_packed = std::ranges::any_of(instruction.modifiers, [](const std::string& modifier) {
    return modifier.ends_with("x2") || modifier.ends_with("_V2");
  });
  Form form = of_one_operand(instruction, result, format, format, is_packed ? 2 : 1);
  form.pattern = function_pattern(instruction);
  return form;
}

}  // namespace

Slot slot_of(const Operand& operand) {
  if (operand.index == sass::kZeroRegister) return kNoSlot;
  if (operand.kind == Operand::Kind::kUniformRegister) return static_cast<Slot>(kUniformSlots + operand.index);
  return operand.kind == Operand::Kind::kRegister ? static_cast<Slot>(operand.index) : kNoSlot;
}

std::vector<Slot> slots_of(const std::vector<hooks::RegisterRange>& ranges) {
  std::vector<Slot> slots;
  for (const auto [uniform, first, count] : ranges) {
    for (u32 index = first; index < u32{first} + count; ++index) {
      const auto slot = static_cast<Slot>(index + (uniform ? kUniformSlots : 0));
      if (std::ranges::count(slots, slot) == 0) slots.push_back(slot);
    }
  }
  return slots;
}

Format format_of(Number number, const sass::Instruction& instruction) {
  switch (number) {
    case Number::kNarrow: return has_modifier(instruction, "E5M2") ? sm::kE5m2 : sm::kE4m3;
    case Number::kF16: return sm::kFp16;
    case Number::kBf16: return sm::kBf16;
    case Number::kF64: return sm::kFp64;
    default: return sm::kFp32;
  }
}

std::vector<Field> compared_fields(const sass::Instruction& instruction, Format format) {
  const Operands sources = sources_of(instruction, format.width() == 16);
  return {field_of(sources, 0, format), field_of(sources, 1, format)};
}

Form form_of(const sass::Instruction& instruction, const hooks::Effects& effects) {
  const hooks::Arithmetic& arithmetic = effects.arithmetic;
  if (effects.dataflow != hooks::Dataflow::kComputes || effects.writes.empty()) return {};
  const Slot result = slot_of(instruction.operands.front());
  if (arithmetic.kind == Computation::kFunction || arithmetic.kind == Computation::kReciprocal)
    return function_form(instruction, arithmetic.in, result);
  if (!is_float(arithmetic.out) || arithmetic.kind == Computation::kCompare) return {};
  if (!is_float(arithmetic.in))
    return arithmetic.out == Number::kF16 ? Form{{{{result, sm::kFp16}}}, "half(a large integer)"} : Form{};

  // The narrower floats have no NaN.
  const bool is_narrow = arithmetic.in == Number::kNarrow || arithmetic.out == Number::kNarrow;
  if (is_narrow && !has_modifier(instruction, "E4M3") && !has_modifier(instruction, "E5M2")) return {};
  const Format in = format_of(arithmetic.in, instruction), out = format_of(arithmetic.out, instruction);
  if (arithmetic.kind == Computation::kConvert) {
    Form form = of_one_operand(instruction, result, in, out, 1);
    form.pattern = conversion_pattern(out);
    return form;
  }
  const bool is_other = arithmetic.kind == Computation::kOther;
  if (arithmetic.kind == Computation::kPack || (is_other && arithmetic.in != arithmetic.out))
    return packing_form(instruction, result, in, out);
  if (is_other && effects.pipe == hooks::Pipe::kFma) return mixed_form(instruction, result);
  return arithmetic_form(instruction, arithmetic, result);
}

}  // namespace wg::nan
