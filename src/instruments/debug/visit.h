// One halt of a launch, for as long as the debugger looks about, there or in the launch's past.
#pragma once

#include "instruments/debug/hunt.h"
#include "instruments/debug/line.h"
#include "instruments/debug/replay.h"

namespace wg::debug {

class Visit {
 public:
  // The launch itself stays where it is. After a fault `present` has no cluster, and `halt` has the fault's moment.
  Visit(const History& history, Line& line, const Scene& present, wire::Halt halt);

  // Returns when an order leads past the present, with what is left of that order.
  Hunt hold();

 private:
  void go_to(const wire::Moment& moment);
  void tell(wire::Halt halt);
  // Answers questions until an order comes.
  wire::Resume serve();
  // None if it leads past the present.
  std::optional<wire::Halt> go_forward(Hunt& hunt);
  wire::Halt go_backward(Hunt& hunt);
  bool halts_again(const wire::Resume& order);
  const Stretch* stretch_up_to(const wire::Moment& moment) const;

  u64 answer(const wire::AskValue& question);
  std::vector<u8> answer(const wire::AskBytes& question) const;
  wire::Cell answer(const wire::AskCell& question) const;
  std::vector<wire::Split> answer(const wire::AskSplits& question) const;
  std::vector<u32> answer(const wire::AskCalls& question) const;
  std::vector<std::string> answer(const wire::AskListing& question) const;
  std::vector<wire::Footstep> answer(const wire::AskPath& question);
  wire::Slice answer(const wire::AskWhy& question);
  const Scene& frame(const wire::Thread& thread, u32 number);

  const History& history_;
  Line& line_;
  const Scene present_;
  const wire::Halt first_;
  wire::Moment home_;  // The latest that can be gone to.
  const Scene* scene_ = &present_;
  Replay replay_, aside_;  // The first has the scene, if that is in the past.
  std::optional<wire::Moment> aside_moment_;

  // The last path that was asked for, through all of its stretch.
  u64 path_epoch_ = 0;
  wire::Thread path_thread_;
  std::vector<wire::Footstep> path_;
};

}  // namespace wg::debug
