// Where a kernel's `__shared__` variables lie.
#pragma once

#include <string>
#include <unordered_map>

#include "code/binary/elf.h"

namespace wg::binary {

struct SharedVariable {
  std::string symbol;
  u64 offset = 0, size = 0;
};

// Those of every kernel of a cubin, which must outlive it.
class SharedLayouts {
 public:
  explicit SharedLayouts(const Elf& cubin);

  // `start` is where the system's reserve ends. Empty unless the cubin was built with -lineinfo or -G.
  std::vector<SharedVariable> of(std::string_view kernel, u64 start) const;

 private:
  struct Kernel {
    u64 bytes = 0;
    std::vector<SharedVariable> symbols;  // A build with -G has them.
    std::string_view ptx;                 // From its `.entry` on.
  };

  void read_symbols(const Elf& cubin);
  void find_entries(std::string_view ptx);

  std::unordered_map<std::string_view, Kernel> kernels_;  // Those that have shared memory, by name.
};

}  // namespace wg::binary
