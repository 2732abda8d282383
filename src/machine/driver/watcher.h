// Tells an instrument what only the driver knows: where allocations are, what a launch's parameters mean, and in what
// order the host asks for work and waits for it.
#pragma once

#include <string_view>

#include "support/bits.h"

namespace wg::driver {

struct Allocation;
class Context;
struct KernelLaunch;
class Memory;

// Called with the driver's lock, but for the last three.
class Watcher {
 public:
  // How much room to take for pinned or managed memory.
  virtual u64 room_on_host(u64 size) const = 0;
  virtual void allocated(const Allocation& allocation) = 0;
  virtual void freed(u64 address) = 0;

  // This thread's next work for a channel, which counts its submissions in the semaphore at `progress`.
  virtual void queuing(Memory& memory, u32 channel, u64 progress, u64 first_submission) = 0;
  // The launch's own data, constant bank 0 among it, starts at `data`.
  virtual void submitting(Context& context, const KernelLaunch& launch, u64 data) = 0;
  // This thread may learn that the work which it has queued so far is done.
  virtual void waiting() = 0;
  // A stand-in has stored its result through a pointer of the host's.
  virtual void returned(Memory& memory, std::string_view routine, std::string_view type, u64 address, u64 bytes) = 0;

  // On the device's thread, during the kernel's call.
  virtual void printed(std::string_view message) = 0;
  virtual void flushed() = 0;
  // A context has failed, and runs no more of its work.
  virtual void faulted() = 0;

 protected:
  ~Watcher() = default;
};

// Null unless a command has set one, before the first context.
inline Watcher* watcher = nullptr;

}  // namespace wg::driver
