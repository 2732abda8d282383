#include "instruments/check/kernel/mbarrier_order.h"

namespace wg::check {

void MbarrierOrder::complete_phase() {
  const Tick count = low_word(phases_.size()) + 1;
  phases_.push_back(causality_.add({.agent = agent_, .tick = count, .parents = {arriving_, latest_phase()}}));
  arriving_ = 0;
}

// A test sees only the parity of the phase. Unless the warp knows better, it might have passed two phases ago, and is
// sure of no more than that.
void MbarrierOrder::pass(BlockOrder& order, unsigned warp) {
  const auto knows_of = [&](u32 count) {
    return seen_[warp] >= count || order.has_learnt(warp, {agent_, 0, count - 1, phases_[count - 1]});
  };
  u32 count = low_word(phases_.size());
  while (count >= 2 && !knows_of(count - 1)) count -= 2;
  if (count == 0) return;
  order.acquire(warp, phases_[count - 1]);
  seen_[warp] = std::max(seen_[warp], count);
}

}  // namespace wg::check
