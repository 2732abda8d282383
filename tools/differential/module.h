// Compiles kernels together. ptxas does it on the card too, so both sides run the same machine code.
#pragma once

#include <span>

#include "differential/kernel.h"

namespace wg::differential {

struct Compiler {
  u32 sm = 90;
  unsigned optimisation = 3;

  // Returns a cubin. Throws BadInput that quotes the lines which ptxas rejects.
  std::string compile(std::span<const Kernel> kernels) const;
};

// Splits kernels into modules large enough to hide the time that ptxas and nvdisasm take to start.
std::vector<std::span<const Kernel>> in_modules(std::span<const Kernel> kernels);

}  // namespace wg::differential
