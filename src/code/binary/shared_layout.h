// Where a kernel's `__shared__` variables lie.
#pragma once

#include <string>

#include "code/binary/elf.h"

namespace wg::binary {

struct SharedVariable {
  std::string symbol;
  u64 offset = 0, size = 0;
};

// `start` is where the system's reserve ends. Empty unless the cubin was built with -lineinfo or -G.
std::vector<SharedVariable> shared_layout(const Elf& cubin, std::string_view kernel, u64 start);

}  // namespace wg::binary
