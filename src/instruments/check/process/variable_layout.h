// Where the variables lie that share one piece of memory, as far as a module tells.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "code/binary/shared_layout.h"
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

// Those of one module's kernels. A result outlives the module, but only a module that is loaded may be asked.
class VariableLayouts {
 public:
  const VariableLayout& of(const hooks::LaunchFacts& facts);

 private:
  std::optional<binary::SharedLayouts> shared_;
  std::map<std::string, VariableLayout> by_kernel_;
};

}  // namespace wg::check
