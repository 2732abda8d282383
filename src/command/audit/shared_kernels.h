// Kernels that a library shares with another file, and that fare better in one than in the other.
//
// The dynamic loader may give both files one host stub for such a kernel, which then launches either's code.
#pragma once

#include "command/audit/release.h"

namespace wg::audit {

struct SharedKernels {
  std::vector<std::string> files;
  std::vector<size_t> environments;  // Where their copies differ.
  std::vector<std::string> symbols;
};

std::vector<SharedKernels> find_shared_kernels(const Release& release);

}  // namespace wg::audit
