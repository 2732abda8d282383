// The processors and memory that this process may really use: its container's share, where that is less than the
// host's.
#pragma once

#include <optional>
#include <vector>

#include "support/files.h"

namespace wg {

// The control groups of this process, of version 1 or 2. A limit on any group above counts too.
class ControlGroups {
 public:
  // `proc` stands for /proc.
  explicit ControlGroups(Path proc = "/proc");

  // The quota, rounded up to whole cores. Empty if there is none.
  std::optional<u32> cores() const;

  struct Room {
    u64 bytes = 0;
    std::optional<u64> limit;  // Empty if it is the host's own memory that ends first.
  };
  // What can be taken before the kernel kills a process. Swap counts, and so do files in memory, which it would drop.
  Room room() const;
  // How many processes the kernel has killed here for want of memory.
  u64 out_of_memory_kills() const;

 private:
  Path proc_;
  std::vector<Path> cpu_, memory_;  // Innermost first.
};

// The cores that the affinity mask and the quota leave; at least 1.
u32 usable_cores();

// Call it before touching so much new memory. Throws Stop where the kernel would kill the process. It seldom looks, so
// it is cheap. WARPGLASS_MEMORY_CHECK=0 turns it off.
void claim_host_memory(u64 bytes);

}  // namespace wg
