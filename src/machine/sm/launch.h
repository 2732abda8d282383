// Everything that the blocks of one grid share.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "machine/hooks/dispatch.h"
#include "machine/hooks/schedule.h"
#include "machine/hooks/timing.h"
#include "machine/memory/address_space.h"
#include "machine/sm/affine.h"
#include "machine/sm/code.h"
#include "machine/sm/follower.h"
#include "machine/sm/grid_link.h"

namespace wg::sm {

// The functions that the driver supplies to device code. Any device thread may call them.
class Services {
 public:
  virtual void print(std::string_view message) = 0;
  virtual void report_assertion(std::string_view message) = 0;
  // 0 if the heap is full.
  virtual u64 allocate(u64 bytes) = 0;
  // False if the heap never gave out this address.
  virtual bool free(u64 address) = 0;
  // A kernel uses a feature whose model no card has confirmed.
  virtual void note_unconfirmed(std::string_view feature) = 0;

 protected:
  ~Services() = default;
};

// Learns all that a launch takes from outside or leaves there, but for its constants and services. The launch is given
// no rights, so that every fast path turns its accesses down and each arrives here. Any device thread may call it.
class Tap {
 public:
  // Where the global memory is, or null if the launch may not reach it.
  virtual u8* reach(hooks::AccessKind kind, u64 address, u32 bytes) = 0;
  virtual void clock_read() = 0;

 protected:
  ~Tap() = default;
};

// What a module's reference to an undefined function resolves to. Calling any but those that system_calls.cpp
// lists stops the run.
u64 system_call_address(std::string_view name);

constexpr unsigned kConstantBanks = 8;
constexpr unsigned kUserConstantBank = 3;  // Where `__constant__` variables are.
// A thread's stack grows down from this local address.
constexpr u32 kStackTop = 0x00ff'fdc0;

struct Launch {
  hooks::LaunchInfo info;
  Dim3 cluster;
  Code* code = nullptr;
  u32 entry = 0;
  u32 shared_bytes = 0, local_bytes = 0;
  std::array<std::span<const u8>, kConstantBanks> banks;
  u64 texture_pool = 0;

  const memory::AddressSpace* memory = nullptr;
  memory::Rights to_read = memory::kAllRights, to_write = memory::kAllRights;  // What this device needs of a page.
  Services* services = nullptr;
  // Its clusters may have watchers, so instructions are stepped one at a time.
  bool is_watched = false;
  // Lanes that have diverged are joined only where the card joins them, so that counts of instructions are the card's.
  bool lanes_stay_apart = false;
  Tap* tap = nullptr;
  Follower* follower = nullptr;
  const hooks::Schedule* schedule = nullptr;
  u32 group_size = 1, quantum = 1;
  u32 gang = 1;  // The blocks that one Block holds.
  u32 host_threads = 1;
  bool is_alone = false;        // The process has one device, and one host thread runs the launch.
  bool completes_late = false;  // Asynchronous work stays in flight for as long as it may.
  GridLink* link = nullptr;
  // Takes the number of a cluster that has not started, and now never will.
  std::function<std::optional<u64>()> cancel_cluster = [] { return std::nullopt; };
  u64 shuffle = 0;  // Unless it is 0, this chooses the order of warps and blocks.
  u32 sm_count = 1, warps_per_sm = 1, clock_mhz = 1;
  u64 resident_blocks = 1;
  u64 start_cycle = 0;

  // threadIdx.x, .y and .z for every lane of the block's warps, where it has no formula.
  std::array<std::vector<u32>, 3> thread_indices;
  Plane plane;
  std::array<std::optional<Affine>, 3> thread_formulas;
  void number_threads();

  // These count a gang as one block.
  u32 threads() const { return static_cast<u32>(info.block.count()) * gang; }
  u32 warps() const { return static_cast<u32>(divide_up(threads(), kLanes)); }
  u64 clusters() const { return gang == 1 ? info.grid.count() / cluster.count() : gangs().count(); }

  // From one block's shared memory to the next one's in a gang.
  u32 shared_step() const { return gang == 1 ? 0 : low_word(round_up(shared_bytes, 128)); }
  size_t shared_span() const { return size_t{shared_step()} * (gang - 1) + shared_bytes; }
  size_t shared_offset(size_t warp) const { return (warp >> plane.block_shift()) * shared_step(); }

  Dim3 gangs() const { return {low_word(divide_up(info.grid.x, gang)), info.grid.y, info.grid.z}; }
  Dim3 first_block_of(u64 cluster_number) const {
    const Dim3 outer =
        Dim3{info.grid.x / cluster.x, info.grid.y / cluster.y, info.grid.z / cluster.z}.position(cluster_number);
    return {outer.x * cluster.x, outer.y * cluster.y, outer.z * cluster.z};
  }

  // Past the end of a bank, the card reads zeros.
  template <class T>
  T constant(unsigned bank, u32 offset) const {
    return u64{offset} + sizeof(T) <= banks[bank].size() ? load<T>(banks[bank].data() + offset) : T{};
  }
};

}  // namespace wg::sm
