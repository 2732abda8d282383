// What one mbarrier orders, from its initialisation on.
#pragma once

#include "instruments/check/kernel/block_order.h"

namespace wg::check {

class MbarrierOrder {
 public:
  explicit MbarrierOrder(Causality& causality) : causality_(causality), agent_(causality.new_agent()) {}

  // The end of the phase that is under way.
  Event completion() const { return {agent_, 0, low_word(phases_.size()), causality_.next()}; }
  NodeId latest_phase() const { return phases_.empty() ? 0 : phases_.back(); }

  void arrive(NodeId released) { arriving_ = causality_.join(arriving_, released); }
  void complete_phase();
  // The warp's arrival gives it a token, which names the phase that is under way.
  void give_token(unsigned warp) { seen_[warp] = low_word(phases_.size()); }
  // A test of the warp has passed.
  void pass(BlockOrder& order, unsigned warp);

 private:
  Causality& causality_;
  Agent agent_;
  NodeId arriving_ = 0;
  std::vector<NodeId> phases_;  // Those that are complete. Each covers its arrivals, and the phases before it.
  std::array<u32, 32> seen_{};  // How many of them each warp has seen for itself.
};

}  // namespace wg::check
