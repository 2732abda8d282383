// Questions about an instruction that several of its readers ask.
#pragma once

#include <algorithm>

#include "code/sass/instruction.h"

namespace wg::sass {

inline bool has_modifier(const Instruction& instruction, std::string_view name) {
  return std::ranges::count(instruction.modifiers, name) != 0;
}

inline bool is_predicate(const Operand& operand) {
  return operand.kind == Operand::Kind::kPredicate || operand.kind == Operand::Kind::kUniformPredicate;
}

}  // namespace wg::sass
