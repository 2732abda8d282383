// What the checker keeps for a launch that is running, and for each of its resident blocks.
#pragma once

#include "instruments/check/kernel/block_order.h"
#include "instruments/check/kernel/call_stacks.h"
#include "instruments/check/kernel/flights.h"
#include "instruments/check/kernel/mbarrier_order.h"
#include "instruments/check/kernel/register_taint.h"
#include "instruments/check/kernel/shadow.h"
#include "instruments/check/kernel/shape.h"
#include "instruments/check/process/allocations.h"
#include "instruments/check/process/process.h"
#include "instruments/check/process/taint_sources.h"
#include "machine/hooks/attempt.h"
#include "machine/memory/address_space.h"

namespace wg::check {

using Threads = std::array<u32, 32>;  // Of a block: the lanes of each warp.

// A cp.async that its threads have not waited for.
struct PendingCopy {
  Stamp stamp;  // Of lane 0.
  Tick flight;
  u32 lanes, bytes;
  std::array<u32, 32> offsets;
};

struct WarpCopies {
  std::vector<Tick> small, bulk;          // The flights that are in no group yet.
  Tick open_flight = 0;                   // The one of those that the next cp.async joins.
  std::vector<std::vector<Tick>> groups;  // Committed and not waited for, oldest first.
  std::vector<PendingCopy> pending;
};

struct WarpProducts {
  struct Group {
    u32 number;
    const Site* site;
    Slots results, inputs;
  };

  u32 committed = 0;
  std::vector<Group> groups;  // Those that it has not waited for.
};

struct WarpState {
  enum class Meeting : u8 { kAway, kArrived, kWaiting };

  u32 call_stack(unsigned lane) const { return call_stacks.empty() ? 0 : call_stacks[lane]; }

  std::unique_ptr<RegisterTaint> registers;  // Null until a value is undefined.
  std::vector<LocalWord> local;              // From the top of the stack down.
  std::vector<u32> call_stacks;              // Of each lane, once one has made a call.

  Tick flight = 0;  // Of its latest asynchronous instruction.
  WarpCopies copies;
  WarpProducts products;
  std::array<Stamp, 4> landed{};  // The latest stamps of flights that all its lanes were found to be ordered after.
  u32 landings = 0;
  bool follows_primary = false;

  // Its latest plain load, and its latest plain stores with their lanes.
  Site* loaded = nullptr;
  unsigned loaded_lane = 0;
  u64 loaded_address = 0;
  std::array<std::pair<const Site*, u32>, 4> stored{};
  u32 stores = 0;
  u32 butterflies = 0;  // The bits of lane numbers across which it has shuffled so.

  bool has_just_fenced = false;
  std::pair<u64, std::array<NodeId, 2>> published;  // Where it last passed its fences on, and which.
  Meeting at_cluster_barrier = Meeting::kAway;

  // A barrier that some of its lanes wait at, and the others that have used memory meanwhile.
  const Site* waits_at = nullptr;
  u32 waiting_lanes = 0, stray_lanes = 0;
  u32 divergence_tested_at = ~0U;
};

// One that uses its own block's shared memory.
struct BulkCopy {
  Tick flight;
  const Site* site;
  u32 thread;
  bool writes;
};

// The latest access of a warp to the shared memory of another block.
struct RemoteAccess {
  const Site* site;
  u32 thread;
  Tick tick;
  bool writes;
};

// A race that is none if the threads that read drop the value.
struct Suspect {
  const Site *reader, *writer;
  const ValueFlow* flow;
  Threads threads;
  records::Finding finding;
};

// A plain load from shared memory that has left no stamps yet.
struct UnstampedRead {
  UnstampedRead() {
  }  // NOLINT(modernize-use-equals-default,cppcoreguidelines-pro-type-member-init): it is filled at once.

  Stamp stamp;  // Of lane 0.
  u32 lanes, bytes;
  std::array<u32, 32> offsets;
};

struct Execution {
  bool has_run = false;
  Threads threads{};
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
  u32 tainted_warps = 0, multiplying_warps = 0;
  bool has_polled = false;  // By a strong load from global memory.
  bool has_triggered = false;

  std::vector<Execution> executed;  // Of the accesses to global and shared memory, by the number of their site.
  std::vector<std::pair<Site*, bool>> unreleased;  // The plain ones that no flag has followed, and whether they write.
  std::vector<Suspect> suspects;

  std::array<std::vector<Tick>, 8> product_flights;  // Of each warpgroup, by the number of the group.
  std::vector<BulkCopy> bulk_copies;
  std::map<std::pair<u32, u32>, RemoteAccess> visits;  // By rank and warp.

  Shadow shared_shadow;
  std::vector<UnstampedRead> unstamped;
  Tick unstamped_floor = 0;  // The block's, when they were made.
  // Masks of pages: those of these loads, of its plain stores since that barrier, and of any other write so far.
  u64 unstamped_pages = 0, written_pages = 0, copied_pages = 0;
  Definedness shared_definedness;
  std::array<BarrierState, 16> barriers{};
  std::map<u32, MbarrierOrder> mbarriers;  // By offset.
};

// An allocation as one launch uses it.
struct UsedAllocation {
  std::shared_ptr<Allocation> allocation;
  Shadow shadow;
  std::vector<Footprint> footprints;  // In place of the shadow, from an attempt.

  // Where the shadow's offsets count from.
  u64 base() const { return round_down(allocation->address, ShadowPage::kBytes); }
};

class AccessLog;
class Family;
struct Relative;

// A place in a family of launches. Empty for a launch of the host's, until it launches another.
struct Kin {
  std::shared_ptr<Family> family;
  Relative* member = nullptr;
};

struct LaunchState {
  // Whether this is one of an attempt's (launch_attempt.h).
  bool is_attempt() const { return log != nullptr; }
  // All that reports, or that outlives the launch, goes through this. So an attempt can do neither by mistake.
  Process& process() const {
    if (is_attempt()) throw hooks::Attempt::GiveUp{};
    return owner;
  }
  std::unique_lock<std::mutex> lock() const {
    return is_attempt() ? std::unique_lock<std::mutex>() : std::unique_lock(owner.mutex);
  }
  // Sets a fact about a site, which changes how the clusters after this one are judged.
  void learn(bool& fact) const {
    if (!fact && is_attempt()) throw hooks::Attempt::GiveUp{};
    if (!fact) fact = true;
  }
  void forgive(Exemption rule, const Site* site, const Site* other = nullptr) {
    if (!is_attempt()) return owner.findings.forgive(rule, site, other);
    forgiven.insert({rule, site, other});
  }

  Party party(std::string action, const Site& site, Dim3 block, u32 thread) const;
  // Of a thread that is at the site now, so that its calls are known.
  Party party(std::string action, const Site& site, const BlockState& block, u32 thread) const;

  Process& owner;
  hooks::LaunchInfo info;
  hooks::SharedLayout shared;
  u32 constant_bytes;
  std::shared_ptr<QueuedWork> work;
  Sites& sites;
  const VariableLayout& variables;
  AccessLog* log = nullptr;
  std::set<std::tuple<Exemption, const Site*, const Site*>> forgiven;  // If the attempt stands.
  Causality causality;
  Flights flights;
  CallStacks call_stacks;
  std::map<const Allocation*, UsedAllocation> used;
  std::vector<Party> stuck;  // In a deadlock.
  Kin kin;
  BlockState* calling_block = nullptr;  // The latest to call a function.
};

inline Party LaunchState::party(std::string action, const Site& site, Dim3 block, u32 thread) const {
  Party made = work->party(process().findings, std::move(action), &site);
  made.has_thread = true;
  made.block = block;
  made.thread = info.block.position(thread);
  return made;
}

inline Party LaunchState::party(std::string action, const Site& site, const BlockState& block, u32 thread) const {
  Party made = party(std::move(action), site, block.index, thread);
  made.calls = call_stacks.calls(block.warps[thread / 32].call_stack(thread % 32));
  return made;
}

}  // namespace wg::check
