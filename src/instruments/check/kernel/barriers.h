// The barriers of blocks and warps: what they order, and whether the right threads reach them.
#pragma once

#include "instruments/check/kernel/step.h"

namespace wg::check {

class Barriers {
 public:
  explicit Barriers(LaunchState& launch) : launch_(launch) {}

  void synchronise_warp(const Step& step);
  void arrive(const Step& step);
  void open(BlockState& block, u32 id, u32 warps);
  // At an instruction that needs all 32 lanes.
  void report_partial_warp(const Step& step);

 private:
  void report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other, u32 other_thread);

  LaunchState& launch_;
};

}  // namespace wg::check
