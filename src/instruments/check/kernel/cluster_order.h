// The barrier of a cluster, and the rule that a block's shared memory exists only while the block does.
#pragma once

#include "instruments/check/kernel/step.h"

namespace wg::check {

class ClusterBarrier {
 public:
  explicit ClusterBarrier(Causality& causality) : causality_(causality) {}

  void arrive(const Step& step);
  void wait(const Step& step) const;
  void open(std::span<BlockState> blocks);

 private:
  Causality& causality_;
  NodeId arriving_ = 0, complete_ = 0;
};

// An access to the shared memory of another block. That one must have started, and must not exit before it.
void note_visit(LaunchState& launch, const Access& access);
void check_visits_at_exit(LaunchState& launch, BlockState& owner);

}  // namespace wg::check
