// The blocks that kernels have taken from the device's heap with malloc or new.
#pragma once

#include "instruments/check/process/footprint.h"

namespace wg::check {

class HeapBlocks {
 public:
  struct Call {
    std::shared_ptr<QueuedWork> work;
    const Site* site = nullptr;
  };

  explicit HeapBlocks(Findings& findings) : findings_(findings) {}

  void add(u64 address, u64 bytes, Call call);
  void remove(u64 address, Call call);
  bool holds(u64 address, u64 bytes) const;
  // For an access that no block holds. It has no parties yet. `what` is the start of its summary.
  records::Finding finding_for(std::string_view what, u64 address) const;

 private:
  struct Block {
    u64 size = 0;
    Call made, freed;
  };

  Findings& findings_;
  std::map<u64, Block> blocks_;  // By address. One that is freed stays until its bytes are used again.
};

}  // namespace wg::check
