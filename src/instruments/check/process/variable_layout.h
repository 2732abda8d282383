// Where the variables lie that share one piece of memory, as far as a module tells.
#pragma once

#include <string>
#include <vector>

#include "machine/hooks/operation.h"

namespace wg::check {

struct Variable {
  u64 start = 0, size = 0;
  std::string name;
};

// Each is sorted by start. Shared and constant variables start at offsets, and global ones at addresses.
struct VariableLayout {
  std::vector<Variable> shared, constant, global;
};

VariableLayout layout_of(const hooks::LaunchFacts& facts);

}  // namespace wg::check
