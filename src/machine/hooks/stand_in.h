// A routine of one of NVIDIA's closed libraries, which the host computes in place of the card.
// It takes its turn in a stream as a kernel does, but neither its bits nor its time are the card's.
#pragma once

#include <functional>
#include <memory>
#include <string_view>

#include "machine/hooks/timing.h"

namespace wg::hooks {

// `count` lines of `bytes` each, `pitch` bytes apart, of one of a routine's operands.
struct Lines {
  std::string_view operand;  // As the library's manual names it.
  bool written = false;
  u64 address = 0, bytes = 0, count = 1;
  u64 pitch = 0;  // It wraps round, so lines may go backwards.
  u32 alignment = 1;
  std::string_view type;       // Of its numbers, as "f32".
  bool is_only_moved = false;  // What is read is passed on as it is, so it need not be initialised.
};

// The only way from a stand-in to the program's memory.
class StandInMemory {
 public:
  // Where the host finds the first line; the others follow at the same pitch. Throws where a kernel would fault.
  virtual u8* reach(const Lines& lines) = 0;

 protected:
  ~StandInMemory() = default;
};

// One run of a routine that other GPUs have a part in. The device does other work while it waits for them.
class Exchange {
 public:
  virtual ~Exchange() = default;

  // Gives the others what they need. `ready` is when its stream got this far.
  virtual void post(StandInMemory& memory, Nanoseconds ready) = 0;
  // Polled with the device's lock.
  virtual bool has_arrived() const = 0;
  // Stores the results. Returns when the last of the others was ready.
  virtual Nanoseconds complete(StandInMemory& memory) = 0;
};

// It keeps no state, so a graph may replay it.
struct StandIn {
  std::string_view name;  // Of the entry point. It lives as long as the process.
  Nanoseconds time = 0;   // A roofline estimate, for an idle GPU.
  // Parts are independent. They may run in any order, and on several threads at once.
  u64 parts = 1;
  std::function<void(u64 part, StandInMemory& memory)> run;
  // In place of `run`. It is called, with the driver's lock, each time that the routine is given to a stream.
  std::function<std::unique_ptr<Exchange>()> make_exchange;

  // An exchange takes few SMs, so kernels run beside it.
  bool fills_gpu() const { return make_exchange == nullptr; }
};

}  // namespace wg::hooks
