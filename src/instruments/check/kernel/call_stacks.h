// The calls that each thread of a launch is inside.
#pragma once

#include <map>

#include "instruments/check/process/sites.h"

namespace wg::check {

// A stack is a number, and 0 is the empty one. Returns are not followed: a call has ended when the instruction after it
// runs, which also holds for a call to the driver.
class CallStacks {
 public:
  // ptxas also uses a call as a jump in a loop, so a call straight under itself is kept once.
  u32 after_call(u32 stack, const Site& call) {
    if (frames_[stack].call == &call) return stack;
    const auto [entry, is_new] = numbers_.try_emplace({stack, &call}, low_word(frames_.size()));
    if (is_new) frames_.push_back({stack, &call});
    return entry->second;
  }

  u32 after_return_to(u32 stack, u32 pc) const {
    for (u32 at = stack; at != 0; at = frames_[at].caller) {
      if (frames_[at].call->pc + 1 == pc) return frames_[at].caller;
    }
    return stack;
  }

  // Innermost first.
  std::vector<records::DeviceCall> calls(u32 stack) const {
    constexpr size_t kMostCalls = 16;
    std::vector<records::DeviceCall> all;
    for (; stack != 0 && all.size() < kMostCalls; stack = frames_[stack].caller)
      all.push_back({frames_[stack].call->place.function, frames_[stack].call->place.offset});
    return all;
  }

 private:
  struct Frame {
    u32 caller = 0;
    const Site* call = nullptr;
  };

  std::vector<Frame> frames_{1};
  std::map<std::pair<u32, const Site*>, u32> numbers_;
};

}  // namespace wg::check
