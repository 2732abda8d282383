#include "instruments/check/process/variable_layout.h"

#include <algorithm>

#include "code/binary/cubin.h"
#include "code/binary/shared_layout.h"
#include "machine/sm/launch.h"

namespace wg::check {
namespace {

std::vector<Variable> shared_variables(const hooks::LaunchFacts& facts) {
  if (!facts.module.has_lines || facts.shared.bytes == 0) return {};
  std::vector<Variable> variables;
  for (auto& [name, offset, size] : binary::shared_layout(*facts.module.elf, facts.kernel.name, facts.shared.start))
    variables.push_back({offset, size, std::move(name)});
  return variables;
}

}  // namespace

VariableLayout layout_of(const hooks::LaunchFacts& facts) {
  VariableLayout layout{.shared = shared_variables(facts)};
  const hooks::LaunchFacts::Bank& bank = facts.banks[sm::kUserConstantBank];
  for (const auto& [address, name, size] : facts.module.variables) {
    layout.global.push_back({address, size, name});
    if (address - bank.address < bank.bytes) layout.constant.push_back({address - bank.address, size, name});
  }
  for (std::vector<Variable>* variables : {&layout.shared, &layout.constant, &layout.global})
    std::ranges::sort(*variables, {}, &Variable::start);
  return layout;
}

}  // namespace wg::check
