// How `sass` and `occupancy` are told which kernels to look at.
#pragma once

#include "command/audit/kernel_search.h"
#include "command/cli/command.h"

namespace wg::cli {

struct KernelChoice {
  std::optional<std::string> file, kernel, kernel_option, nvcc_flags;

  void declare(Options& options);
  // A .cu file is compiled first, for that architecture or the default GPU's. Both throw BadInput or Stop.
  std::vector<listing::FoundKernel> find(std::optional<u32> sm) const;
  std::vector<std::string> list(std::optional<u32> sm) const;
};

}  // namespace wg::cli
