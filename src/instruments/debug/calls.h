// The calls that the threads of one cluster are inside. They are followed as they are made, so no stack is unwound.
#pragma once

#include "instruments/debug/recorded_launch.h"

namespace wg::debug {

class Calls {
 public:
  struct Call {
    u32 rank = 0, warp = 0, lanes = 0;
    u32 pc = 0;
    wire::Moment moment;  // Going there shows the caller's registers.
    std::array<u32, sm::kLanes> stack_pointers{};
  };

  // Whether `leave` or `enter` may have something to do at this instruction.
  static bool concern(const hooks::Dispatch& dispatch);
  // A call has ended when the instruction after it is reached on the same stack, which holds for the driver's too.
  void leave(const hooks::Dispatch& dispatch);
  void enter(const hooks::Dispatch& dispatch, const RecordedLaunch& launch, const wire::Moment& moment);

  bool is_empty() const { return calls_.empty(); }
  // Innermost first.
  std::vector<const Call*> of(u32 rank, u32 thread) const;
  u32 depth(u32 rank, u32 thread) const;

 private:
  static bool holds(const Call& call, u32 rank, u32 thread) {
    return call.rank == rank && call.warp == thread / sm::kLanes && bit(call.lanes, thread % sm::kLanes);
  }

  std::vector<Call> calls_;  // Oldest first.
};

}  // namespace wg::debug
