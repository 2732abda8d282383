// Chooses among the legal orders of a simulation. The defaults are the fastest.
#pragma once

#include "support/bits.h"

namespace wg::hooks {

class Schedule {
 public:
  virtual ~Schedule() = default;

  // How many warps one dispatch may step, from 1 to 32. Their live registers should fit the host's L1 cache.
  virtual u32 group_size(u32 registers_per_thread) const { return registers_per_thread <= 40 ? 8 : 4; }

  // The dispatches after which a group of warps gives the others a turn.
  virtual u32 quantum() const { return 1 << 16; }
};

}  // namespace wg::hooks
