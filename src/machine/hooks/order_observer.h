// Watches what a program asks of the driver: its allocations, the work that it queues, and what it waits for.
#pragma once

#include <array>

#include "machine/hooks/observer.h"

namespace wg::hooks {

struct AllocationInfo {
  enum class Kind : u8 {
    kDevice,
    kPooled,
    kManaged,
    kPinned,
    kOther,   // Registered or mapped by the program, or a graph's, a module's or an array's.
    kDriver,  // Parameters, code and workspaces.
  };

  u64 address = 0, size = 0;
  Kind kind = Kind::kOther;
  bool is_on_host = false;
};

// Work for a channel. The channel's progress semaphore reaches `sequence` when its first part is done.
struct Operation {
  enum class Kind : u8 { kKernel, kCopy, kFill, kAllocation, kFree, kHostCall, kStandIn };
  // Its address is 0 for the host's ordinary memory.
  struct Box {
    u64 address = 0, pitch = 0, slice_pitch = 0;
  };
  struct Kernel {
    u64 module = 0;                          // A number that no other module has.
    u32 shared_start = 0, shared_bytes = 0;  // The program's own, without rounding or the system's reserve.
    u32 constant_bytes = 0;
    std::array<u32, 3> reserve_fields{};  // Code that uses the reserve reads these offsets of bank 0.
  };

  Kind kind = Kind::kKernel;
  Box to, from;
  u64 width = 0, height = 1, depth = 1;
  Kernel kernel;
  u32 channel = 0;
  u64 progress = 0, sequence = 0;
  u64 stream = 0;  // 0 for the legacy stream.
  bool is_in_graph = false;
  std::string_view stand_in;  // Its name.
};

// Calls come with the driver's lock held.
class OrderObserver {
 public:
  virtual void allocated(const AllocationInfo& allocation) = 0;
  virtual void freed(u64 address, bool with_its_context) = 0;
  // A kernel's malloc or new took these bytes of the heap, which another thread may have used before.
  virtual void recycled(u64 address, u64 bytes) = 0;
  // The padding of its rows is nobody's to initialise.
  virtual void is_pitched(u64 address, u64 width, u64 pitch) = 0;
  // The driver refused a copy or fill of these bytes, or with no bytes, to free this address.
  virtual void refused(u64 address, u64 bytes, AccessKind kind) = 0;
  virtual void overran_variable(u64 size, u64 offset, u64 bytes) = 0;
  virtual void queued(const Operation& operation) = 0;
  // The host has learnt of the latest release of this semaphore.
  virtual void saw(u64 semaphore) = 0;
  // The channel runs nothing more. Whatever the host has not waited for is taken as waited for.
  virtual void closed(u32 channel) = 0;
  // A count that grows while kernels look at something that another may change: a flag or a clock.
  virtual u64 polls() const = 0;

 protected:
  ~OrderObserver() = default;
};

}  // namespace wg::hooks
