// Watches a simulation. An observer never changes a result.
#pragma once

#include <span>
#include <string_view>

#include "sass/instruction.h"

namespace wg::hooks {

enum class Space : u8 { kGlobal, kShared, kLocal, kConstant, kGeneric };
enum class AccessKind : u8 { kLoad, kStore, kAtomic };

struct RegisterRange {
  bool uniform = false;
  u8 first = 0, count = 0;
};

// What an instruction reads and writes, as its row in the table declares it.
struct Effects {
  struct Access {
    Space space = Space::kGlobal;
    AccessKind kind = AccessKind::kLoad;
    u32 bytes = 0;  // For each lane.
  };

  std::vector<RegisterRange> reads, writes;
  u16 predicates_read = 0, predicates_written = 0;  // P0 to P7, then UP0 to UP7.
  std::vector<Access> accesses;
};

struct LaunchInfo {
  u64 id = 0;
  u32 channel = 0;
  std::string_view kernel;
  Dim3 grid, block;
};

// One instruction, stepped for some warps of one block.
class Dispatch {
 public:
  virtual const LaunchInfo& launch() const = 0;
  virtual Dim3 block() const = 0;
  virtual const sass::Instruction& instruction() const = 0;
  virtual const Effects& effects() const = 0;
  virtual u32 pc() const = 0;
  // A bit for each warp of the block that issues the instruction.
  virtual u32 warps() const = 0;
  virtual u32 active_lanes(unsigned warp) const = 0;
  // The active lanes whose guard is true.
  virtual u32 executing_lanes(unsigned warp) const = 0;
  virtual std::span<const u32, 32> read_register(unsigned warp, bool uniform, unsigned index) const = 0;
  // For each lane, the address of `effects().accesses[access]`. Valid only before the instruction runs.
  virtual void addresses(unsigned warp, size_t access, std::span<u64, 32> out) const = 0;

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

  // Called first, so that a checker can describe an access that is about to fault.
  virtual void before(const Dispatch& /*dispatch*/) {}
  virtual void after(const Dispatch& /*dispatch*/) {}
  virtual void barrier_released(const LaunchInfo& /*launch*/, Dim3 /*block*/, u32 /*barrier*/, u32 /*warps*/) {}

  virtual void copied(u32 /*channel*/, u64 /*to*/, u64 /*from*/, u64 /*bytes*/) {}
  // The driver's ordering edges: an acquire comes after the release of that semaphore with that value.
  virtual void released(u32 /*channel*/, u64 /*semaphore*/, u64 /*value*/) {}
  virtual void acquired(u32 /*channel*/, u64 /*semaphore*/, u64 /*value*/) {}
};

}  // namespace wg::hooks
