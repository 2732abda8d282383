// The opcodes that NVIDIA's CUDA Binary Utilities manual lists and the instruction table has no row for, with reasons.
#pragma once

#include <span>
#include <string_view>

namespace wg::sm {

struct AbsentOpcodes {
  std::string_view opcodes;  // With spaces between.
  std::string_view reason;   // Goes on from "it".
};

std::span<const AbsentOpcodes> absent_opcodes();
// Empty for an opcode that is not among them.
std::string_view why_absent(std::string_view opcode);

}  // namespace wg::sm
