// Watches a simulation. An observer changes no result but which lanes run together.
#pragma once

#include <span>
#include <string_view>

#include "code/sass/instruction.h"
#include "machine/hooks/effects.h"
#include "machine/hooks/timing.h"

namespace wg::hooks {

struct Lines;

struct LaunchInfo {
  u64 id = 0;
  u32 channel = 0;
  std::string_view kernel;
  Dim3 grid, block, cluster;
  u32 registers = 0;
  u32 shared_bytes = 0;  // For each block, with the system's reserve.
  u32 local_bytes = 0;   // For each thread.
  u32 barriers = 0;
  u32 entry = 0;  // The program counter of its first instruction.
  std::string_view cubin;
  std::span<const u8> constants;  // Bank 0, which holds the parameters.
};

struct CodePlace {
  std::string_view function;
  u64 offset = 0;
};

enum class MbarrierEvent : u8 { kChanged, kCompleted, kTested };

// One instruction, stepped for some warps of one block.
class Dispatch {
 public:
  virtual const LaunchInfo& launch() const = 0;
  virtual Dim3 block() const = 0;
  virtual const sass::Instruction& instruction() const = 0;
  virtual const Effects& effects() const = 0;
  virtual u32 pc() const = 0;
  virtual CodePlace place() const = 0;
  // A bit for each warp of the block that issues the instruction.
  virtual u32 warps() const = 0;
  virtual u32 active_lanes(unsigned warp) const = 0;
  // The active lanes whose guard is true.
  virtual u32 executing_lanes(unsigned warp) const = 0;
  // Both of the above for every warp of `warps()`, by warp.
  virtual void lanes(std::span<u32, 32> active, std::span<u32, 32> executing) const = 0;
  // The values that hooks/meaning.h refers to: a source word of one thread, and the lanes in which a predicate holds.
  virtual u32 source(size_t index, unsigned thread) const = 0;
  virtual u32 source_predicate(size_t index, unsigned warp) const = 0;

  virtual u32 read_predicate(unsigned warp, unsigned index) const = 0;  // Numbered as in Effects.
  virtual std::span<const u32, 32> read_register(unsigned warp, bool uniform, unsigned index) const = 0;
  // For each lane, the address of `effects().accesses[access]`. Valid only before the instruction runs.
  virtual void addresses(unsigned warp, size_t access, std::span<u64, 32> out) const = 0;
  virtual Space space_of(u64 generic_address) const = 0;
  // The lanes that have not exited, wherever they stand.
  virtual u32 living_lanes(unsigned warp) const = 0;
  // The shared memory of the block with this rank in the cluster.
  virtual const u8* shared_memory(u32 rank) const = 0;

 protected:
  ~Dispatch() = default;
};

// Each warp's instructions arrive in program order, barriers, fences and asynchronous copies among them. Calls for
// one block never overlap; those for different blocks do when the device has several threads.
class Observer {
 public:
  virtual ~Observer() = default;

  virtual void launch_started(const LaunchInfo& /*launch*/) {}
  virtual void launch_finished(const LaunchInfo& /*launch*/) {}

  // The blocks of a cluster finish together.
  virtual void cluster_finished(const LaunchInfo& /*launch*/, Dim3 /*first_block*/) {}

  // Called first, so that a checker can describe an access that is about to fault.
  virtual void before(const Dispatch& /*dispatch*/) {}
  virtual void after(const Dispatch& /*dispatch*/) {}
  virtual void barrier_released(const LaunchInfo& /*launch*/, Dim3 /*block*/, u32 /*barrier*/, u32 /*warps*/) {}
  virtual void cluster_barrier_released(const LaunchInfo& /*launch*/, Dim3 /*first_block*/) {}
  // In a deadlock, before the fault: one thread for each place where threads wait, and what they wait for.
  virtual void stuck(const LaunchInfo& /*launch*/, Dim3 /*block*/, unsigned /*thread*/, u32 /*pc*/,
                     std::string_view /*wait*/) {}
  // These two come between `before` and `after`. `address` has the rank of the barrier's block in its top byte.
  virtual void mbarrier_used(const LaunchInfo& /*launch*/, Dim3 /*block*/, unsigned /*warp*/, u32 /*address*/,
                             MbarrierEvent /*event*/) {}
  // Global memory that is reached through a descriptor or a size in a register: textures and bulk copies.
  virtual void reached(const LaunchInfo& /*launch*/, Dim3 /*block*/, unsigned /*thread*/, AccessKind /*kind*/,
                       u64 /*address*/, u32 /*bytes*/) {}
  // The same for the shared memory of bulk copies. `address` has the rank of its block in its top byte.
  virtual void reached_shared(const LaunchInfo& /*launch*/, unsigned /*thread*/, AccessKind /*kind*/, u32 /*address*/,
                              u32 /*bytes*/) {}

  // A channel took the GPFIFO entry at `index`, which points at `words` and was submitted at `time`.
  virtual void fetched(u32 /*channel*/, u32 /*index*/, u64 /*entry*/, std::span<const u32> /*words*/,
                       Nanoseconds /*time*/) {}
  virtual void copied(u32 /*channel*/, u64 /*to*/, u64 /*from*/, u64 /*bytes*/) {}
  // A stand-in for a library's routine is about to read or write these. It is not complete if it was cut short.
  virtual void stand_in_reached(u32 /*channel*/, const Lines& /*lines*/) {}
  virtual void stand_in_finished(u32 /*channel*/, bool /*is_complete*/) {}
  // The driver's ordering edges: an acquire comes after the release of that semaphore with that value.
  virtual void released(u32 /*channel*/, u64 /*semaphore*/, u64 /*value*/, Nanoseconds /*time*/) {}
  virtual void acquired(u32 /*channel*/, u64 /*semaphore*/, u64 /*value*/, Nanoseconds /*time*/) {}
};

}  // namespace wg::hooks
