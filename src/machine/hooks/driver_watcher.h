// Watches the host's side of a process: what it asks of the driver, and what it learns.
#pragma once

#include <span>
#include <string_view>

#include "machine/hooks/effects.h"
#include "machine/hooks/operation.h"
#include "machine/hooks/timing.h"

namespace wg::binary {
struct Image;
}

namespace wg::memory {
class AddressSpace;
}

namespace wg::hooks {

struct AllocationInfo {
  enum class Kind : u8 {
    kDevice,
    kPooled,
    kManaged,
    kPinned,
    kOther,   // Registered or mapped by the program, or a graph's or an array's.
    kDriver,  // Parameters, code and workspaces.
  };

  u64 address = 0, size = 0;
  Kind kind = Kind::kOther;
  bool is_on_host = false;   // The host can reach it, as it can managed memory.
  bool is_variable = false;  // It belongs to a module.
  u64 id = 0;                // Later allocations have higher ones. The driver's own have none.
  bool is_shared = false;    // It holds the semaphores of events that other processes have too.
};

enum class FreedBy : u8 { kProgram, kContext, kDriver };
enum class HostCost : u8 { kJit, kLoad, kStaging };

// Calls come on the thread that they are about, with the driver's lock held, unless a comment says otherwise.
class DriverWatcher {
 public:
  virtual ~DriverWatcher() = default;

  // The process has begun to use CUDA. Only the events of code and of the host's time can come before.
  virtual void started(const memory::AddressSpace& /*memory*/) {}
  virtual void forking() {}
  // Between two tests: what has been reported is to be reported again when it next occurs.
  virtual void checkpoint() {}
  // A tuner begins or ends its trial of a candidate, which a window of instruments/watch times.
  virtual void trying(bool /*is_trying*/) {}
  // After the program's own static destructors, without the lock, and only in the process that started.
  virtual void exiting() {}

  // Code. The first is told only with Needs::all_code. `cubin` is `chosen`, or what the JIT made of it.
  virtual void registered_code(std::span<const binary::Image> /*images*/, std::string_view /*origin*/) {}
  virtual void registered_kernel(std::string_view /*kernel*/, u64 /*stub*/) {}
  virtual void chose(std::span<const binary::Image> /*images*/, const binary::Image& /*chosen*/,
                     std::string_view /*origin*/, std::string_view /*cubin*/) {}
  virtual void loaded(const ModuleFacts& /*module*/) {}

  // Memory.
  virtual void allocated(const AllocationInfo& /*allocation*/) {}
  virtual void freed(u64 /*address*/, FreedBy /*by*/) {}
  // From now on, other processes may write this allocation.
  virtual void exported(u64 /*address*/) {}
  // The padding of its rows is nobody's to initialise.
  virtual void pitched(u64 /*address*/, u64 /*width*/, u64 /*pitch*/) {}
  // The driver refused a copy or fill of these bytes, or with no bytes, to free this address.
  virtual void refused(u64 /*address*/, u64 /*bytes*/, AccessKind /*kind*/) {}
  virtual void overran_variable(u64 /*size*/, u64 /*offset*/, u64 /*bytes*/) {}

  // This thread may learn that the work which it has queued so far is done.
  virtual void waiting() {}
  // The host has learnt of the latest release of this semaphore.
  virtual void saw(u64 /*semaphore*/) {}
  // The same, for a call that returns once its upload from ordinary memory is staged. On a card, that channel's last
  // operation may not have landed yet.
  virtual void saw_staged(u64 semaphore, u32 /*channel*/) { saw(semaphore); }
  // A graph keeps this address of ordinary memory, for a copy that it makes at each launch.
  virtual void captured_pageable(u64 /*address*/) {}
  // The channel runs nothing more. Whatever the host has not waited for is taken as waited for.
  virtual void closed(u32 /*channel*/) {}
  // A stand-in has stored its result through a pointer of the host's.
  virtual void returned(std::string_view /*routine*/, std::string_view /*type*/, u64 /*address*/, u64 /*bytes*/) {}
  // These two may come on any thread. What kernels printed is going to standard output; a context has failed.
  virtual void flushed() {}
  virtual void faulted() {}

  // The thread's simulated time. The first three are told only with Needs::host_time, and without the lock.
  virtual void computed(Nanoseconds /*from*/, Nanoseconds /*to*/) {}
  virtual void called(std::string_view /*name*/, Nanoseconds /*from*/, Nanoseconds /*to*/) {}
  // An NVTX range has ended. A mark has no length.
  virtual void annotated(std::string_view /*name*/, u32 /*thread*/, Nanoseconds /*from*/, Nanoseconds /*to*/) {}
  virtual void spent(HostCost /*cost*/, std::string_view /*subject*/, Nanoseconds /*from*/, Nanoseconds /*to*/) {}
  // The program asks for the time between two events, which are these semaphores.
  virtual void timed(u64 /*start*/, u64 /*end*/, bool /*both_reached*/, Nanoseconds /*now*/) {}
};

}  // namespace wg::hooks
