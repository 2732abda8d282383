// What the checker keeps for a launch that is running, and for each of its resident blocks.
#pragma once

#include "instruments/check/allocations.h"
#include "instruments/check/block_order.h"
#include "instruments/check/process.h"
#include "instruments/check/register_taint.h"
#include "instruments/check/shadow.h"
#include "instruments/check/taint_sources.h"
#include "machine/memory/address_space.h"

namespace wg::check {

using Addresses = std::array<u64, 32>;

// A cp.async that its threads have not waited for.
struct PendingCopy {
  Stamp stamp;  // Of lane 0.
  u32 lanes, bytes, group;
  std::array<u32, 32> offsets;
};

struct WarpState {
  std::unique_ptr<RegisterTaint> registers;  // Null until a value is undefined.
  std::vector<LocalWord> local;              // From the top of the stack down.
  std::vector<PendingCopy> copies;
  u32 committed_groups = 0;

  // Its latest plain load, and its latest plain stores with their lanes.
  Site* loaded = nullptr;
  unsigned loaded_lane = 0;
  u64 loaded_address = 0;
  std::array<std::pair<const Site*, u32>, 4> stored{};
  u32 stores = 0;

  bool has_just_fenced = false;
  std::pair<u64, std::array<NodeId, 2>> published;  // Where it last passed its fences on, and which.
  bool awaits_cluster = false;

  // A barrier that some of its lanes wait at, and the others that have used memory meanwhile.
  const Site* waits_at = nullptr;
  u32 waiting_lanes = 0, stray_lanes = 0;
  u32 divergence_tested_at = ~0U;
};

// A barrier, an mbarrier or a cluster's barrier: what the arrivals have released so far, and what a wait acquires.
struct Meeting {
  NodeId arriving = 0, complete = 0;
};

struct BarrierState {
  NodeId arriving = 0;
  u32 waiting_warps = 0;
  bool has_count = false, has_leavers = false;
  const Site* first = nullptr;  // Of this phase, if all threads must be at the same one.
  u32 first_thread = 0;
};

struct BlockState {
  // The block of that rank in its cluster; null if there is none.
  BlockState* neighbour(u32 other) const { return other < cluster.size() ? &cluster[other] : nullptr; }

  Dim3 index;
  u32 id = 0, rank = 0;
  BlockOrder order;
  std::vector<WarpState> warps;
  std::span<BlockState> cluster;
  u32 tainted_warps = 0;
  bool has_polled = false;  // By a strong load from global memory.
  Shadow shared_shadow;
  Definedness shared_definedness;
  std::array<BarrierState, 16> barriers{};
  std::map<u32, Meeting> mbarriers;  // By offset.
};

// An allocation as one launch uses it.
struct UsedAllocation {
  std::shared_ptr<Allocation> allocation;
  Shadow shadow;

  // Where the shadow's offsets count from.
  u64 base() const { return round_down(allocation->address, ShadowPage::kBytes); }
};

struct LaunchState {
  Party party(std::string action, const Site& site, Dim3 block, u32 thread) const;

  Process& process;
  hooks::LaunchInfo info;
  hooks::SharedLayout shared;
  u32 constant_bytes;
  std::shared_ptr<QueuedWork> work;
  Sites& sites;
  Causality causality;
  std::map<const Allocation*, UsedAllocation> used;
  std::vector<Party> stuck;  // In a deadlock.
};

inline Party LaunchState::party(std::string action, const Site& site, Dim3 block, u32 thread) const {
  Party made = work->party(process.findings, std::move(action), &site);
  made.has_thread = true;
  made.block = block;
  made.thread = info.block.position(thread);
  return made;
}

}  // namespace wg::check
