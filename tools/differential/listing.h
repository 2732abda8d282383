// The machine code of compiled kernels, as the simulator's decoder judges it.
#pragma once

#include "differential/module.h"

namespace wg::differential {

struct ListedInstruction {
  std::string text;
  std::string row;      // The opcode of the table's row that takes it.
  std::string refusal;  // Empty if it is modelled.
};

// The instructions of each kernel of a module, in the order given.
std::vector<std::vector<ListedInstruction>> list_module(const Compiler& compiler, std::span<const Kernel> kernels);

}  // namespace wg::differential
