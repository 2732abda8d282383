// Where a checked program's allocations lie: between unused margins, and not where one was freed a moment ago. So a
// stray access lands in no other allocation.
//
// None of this is counted. The caller also takes the room that the allocation has unchecked, and leaves it untouched,
// so that the program finds the same totals and the same limits.
#pragma once

#include <deque>
#include <functional>

#include "machine/driver/memory.h"

namespace wg::driver {

class Redzones {
 public:
  Redzones(memory::Heap& heap, const memory::AddressSpace& space) : heap_(heap), space_(space) {}

  // Throws Error.
  u64 allocate(u64 size);
  // The memory stays at least until `is_unused`, if that is given.
  void free(u64 address, std::function<bool()> is_unused = {});

 private:
  struct Block {
    std::unique_ptr<Buffer> buffer;
    u64 weight;  // About what it costs the host, as distant margins are never touched.
    std::function<bool()> is_unused;
  };

  memory::Heap& heap_;
  const memory::AddressSpace& space_;
  std::map<u64, Block> live_;
  std::deque<Block> quarantine_;
  u64 quarantined_weight_ = 0;
};

}  // namespace wg::driver
