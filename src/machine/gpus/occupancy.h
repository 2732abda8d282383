// How many blocks of a kernel fit on one SM.
#pragma once

#include <algorithm>

#include "machine/gpus/gpu.h"

namespace wg::gpus {

// Of a thread's 512 KiB of local memory, the system keeps the rest.
constexpr u32 kMaxStackBytes = 523'712;

struct BlockNeeds {
  u32 threads = 0;
  u32 registers_per_thread = 0;
  u64 shared_bytes = 0;  // Static and dynamic, without the system's reserve.
  u32 barriers = 0;
  int carveout_percent = -1;  // The preferred share of the SM's largest shared memory; -1 for none.
};

// The blocks that each resource alone would allow.
struct Occupancy {
  u32 by_warps = 0, by_registers = 0, by_shared = 0, by_blocks = 0, by_barriers = 0;

  u32 blocks_per_sm() const { return std::min({by_warps, by_registers, by_shared, by_blocks, by_barriers}); }
};

Occupancy occupancy(const Gpu& gpu, const BlockNeeds& needs);

// The shared memory that an SM is set up with, for blocks that each have `shared_bytes` of their own.
u64 shared_carveout(const Gpu& gpu, u64 shared_bytes, int carveout_percent);

// How many clusters of `cluster_blocks` fit on the whole GPU.
u64 active_clusters(const Gpu& gpu, u32 blocks_per_sm, u32 cluster_blocks);

// The largest block that a kernel's registers allow.
u32 max_threads_for_registers(u32 registers_per_thread);

}  // namespace wg::gpus
