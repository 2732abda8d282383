// The smallest set of nvcc targets that gives a fleet machine code.
#pragma once

#include "command/audit/fleet.h"

namespace wg::audit {

struct Targets {
  std::set<binary::Target> machine_code, ptx;

  std::string nvcc_flags() const;
  std::string cmake_architectures() const;
  std::string torch_arch_list() const;
};

// `in_use` are the `a` and `f` targets that the code loads today. They stay, as it may not compile without them.
Targets smallest_targets(const std::vector<Environment>& environments, std::set<binary::Target> in_use = {});

// What else a build for these targets must heed, each as a sentence.
std::vector<std::string> caveats(const Targets& targets, const std::vector<Environment>& environments);

}  // namespace wg::audit
