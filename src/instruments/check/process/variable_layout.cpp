#include "instruments/check/process/variable_layout.h"

#include <algorithm>

#include "code/binary/cubin.h"
#include "machine/sm/launch.h"

namespace wg::check {

const VariableLayout& VariableLayouts::of(const hooks::LaunchFacts& facts) {
  const auto [entry, is_new] = by_kernel_.try_emplace(std::string(facts.kernel.name));
  VariableLayout& layout = entry->second;
  if (!is_new) return layout;
  if (facts.module.has_lines) {
    if (!shared_) shared_.emplace(*facts.module.elf);
    for (auto& [name, offset, size] : shared_->of(facts.kernel.name, facts.shared.start))
      layout.shared.push_back({offset, size, std::move(name)});
  }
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
