// A copy of a cluster between two turns, from which another can go on just as the first does.
#pragma once

#include "machine/sm/cluster.h"

namespace wg::sm {

// Work in flight is not copied, so the launch must not complete late.
class Snapshot {
 public:
  // Without `has_stack`, local memory is left out.
  Snapshot(const Cluster& cluster, bool has_stack);

  // `launch` has the shape of the first cluster's, and is watched.
  void restore(Cluster& cluster, const Launch& launch) const;
  u64 bytes() const;

 private:
  struct BlockCopy {
    u32 living = 0, runnable = 0, unstarted = 0, barriers_in_use = 0;
    std::vector<Warp> warps;
    std::vector<Barrier> barriers;  // Those in use.
    std::vector<u32> rows;          // Of the registers that each lane has for itself.
    std::vector<u32> uniforms;      // One word for each warp, of the uniform registers and then the predicates.
    std::vector<u8> shared;
    std::vector<u32> local, tensor_memory;
    u32 tensor_units = 0, failed_allocations = 0;
  };

  static BlockCopy copy_of(const Block& block, bool has_stack);
  static void restore(Block& block, const BlockCopy& copy);

  u64 number_;
  Cluster::Progress progress_;
  std::vector<BlockCopy> blocks_;
};

}  // namespace wg::sm
