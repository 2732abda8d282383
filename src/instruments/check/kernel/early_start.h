// Programmatic dependent launch. Until a thread is ordered after a wait for the primary, it runs beside that kernel.
//
// Under the checker the primary has really ended, so each early access is compared with the footprints that it left.
#pragma once

#include "instruments/check/kernel/step.h"

namespace wg::check {

class EarlyStart {
 public:
  explicit EarlyStart(LaunchState& launch) : launch_(launch), primary_(launch.causality.new_agent()) {}

  void wait(const Step& step);
  void trigger(const Step& step);
  // An access to global memory.
  void add(const Access& access);

 private:
  bool is_early(const Access& access) const;
  bool may_overlap(const Footprint& footprint) const;
  void report(const Access& access, unsigned lane, const Footprint& footprint, u64 address);

  LaunchState& launch_;
  Agent primary_;
  NodeId primary_ended_ = 0;
  std::set<const QueuedWork*> polled_;  // The earlier kernels whose flags it has read.
};

}  // namespace wg::check
