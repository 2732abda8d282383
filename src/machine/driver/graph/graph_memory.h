// The memory of graphs' allocation nodes. Its address is fixed when the node is made, and it is backed at launch.
#pragma once

#include "machine/driver/pool.h"

namespace wg::driver {

// Allocations of one graph share a block if each is freed before the next is made.
struct GraphBlock {
  u64 address = 0, size = 0;
  u32 device = 0;
  memory::Rights rights = 0;
  bool is_backed = false;
  bool is_allocated = false;       // Once the work that is queued has run.
  bool is_freed_by_owner = false;  // The graph that makes its latest allocation also frees it.
  Marker last_use;

  bool is_idle() const { return !is_allocated && (last_use == nullptr || last_use->is_reached()); }
};

class GraphMemory {
 public:
  explicit GraphMemory(Memory& memory) : memory_(memory) {}

  // These throw Error.
  std::shared_ptr<GraphBlock> reserve(u64 size, u32 device, memory::Rights rights);
  std::shared_ptr<GraphBlock> block_at(u64 address) const;
  void back(GraphBlock& block);

  // Gives back the memory of idle blocks, and the addresses of those that no graph holds.
  void trim(u32 device);
  // The card counts in granules.
  Gauge& usage(u32 device) { return usage_[device]; }

 private:
  void release_idle(u32 device, bool even_if_held);
  void count(u32 device, i64 change);

  Memory& memory_;
  std::map<u64, std::shared_ptr<GraphBlock>> blocks_;
  std::map<u32, u64> backed_bytes_;
  std::map<u32, Gauge> usage_;
  size_t next_sweep_ = 0;
};

}  // namespace wg::driver
