// Questions about an instruction that several of its readers ask.
#pragma once

#include <algorithm>

#include "code/sass/instruction.h"

namespace wg::sass {

inline bool has_modifier(const Instruction& instruction, std::string_view name) {
  return std::ranges::count(instruction.modifiers, name) != 0;
}

inline bool has_any_modifier(const Instruction& instruction, std::initializer_list<std::string_view> names) {
  return std::ranges::find_first_of(instruction.modifiers, names) != instruction.modifiers.end();
}

inline bool is_register(const Operand& operand) {
  return operand.kind == Operand::Kind::kRegister || operand.kind == Operand::Kind::kUniformRegister;
}

inline bool is_predicate(const Operand& operand) {
  return operand.kind == Operand::Kind::kPredicate || operand.kind == Operand::Kind::kUniformPredicate;
}

// How many registers of each lane LDSM or STSM moves. For each, eight lanes name a row.
inline unsigned matrix_registers(const Instruction& instruction) {
  const unsigned matrices = has_modifier(instruction, "4") ? 4 : has_modifier(instruction, "2") ? 2 : 1;
  return has_modifier(instruction, "MT1616") ? 2 * matrices : matrices;
}

}  // namespace wg::sass
