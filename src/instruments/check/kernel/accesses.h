// Checks each access of a launch for bounds and alignment, and hands it on: to the flow of undefined values, and to
// the race detector.
#pragma once

#include "instruments/check/kernel/early_start.h"
#include "instruments/check/kernel/races.h"
#include "instruments/check/kernel/taint_flow.h"
#include "instruments/check/kernel/variable_bounds.h"

namespace wg::check {

class Accesses {
 public:
  explicit Accesses(LaunchState& launch)
      : launch_(launch), races_(launch), taint_(launch), early_start_(launch), variable_bounds_(launch) {}

  Races& races() { return races_; }
  TaintFlow& taint() { return taint_; }
  EarlyStart& early_start() { return early_start_; }
  const VariableBounds& variable_bounds() const { return variable_bounds_; }

  // Those that the instruction's operands name.
  void check(const Step& step);
  // Those of textures and bulk copies.
  void check_range(const hooks::Dispatch& dispatch, Site& site, BlockState& block, const hooks::Reach& reach);
  // The lines of shared memory that a wgmma reads, or with their ranks, that tcgen05 does.
  void check_operands(const Step& step, std::span<const u32> lines);
  // An arrival, a test or a delivery, at an address that has a rank.
  void check_mbarrier(const Step& step, u32 address);
  // Reports what only the whole launch can tell.
  void finish();
  // Between two clusters of an attempt, which know nothing of each other.
  void forget_cluster();

  bool uses_reserve = false;  // Cooperative groups keeps its own data in the system's part of shared memory.

 private:
  void check(const Step& step, size_t index, u32 lanes);
  // These three narrow the access to one part of it after another.
  void check_global(Access& access);
  void log_global(Access& access);
  void check_shared(Access& access, bool has_ranks);
  void report_outside(const Access& access, unsigned lane);
  u32 lanes_in_heap_blocks(const Access& access);
  u32 lanes_in_shared(const Access& access);
  void initialise_mbarrier(Access access);
  void check_local(const Access& access);
  void check_constant(const Access& access);
  u32 aligned_lanes(const Access& access);
  void report_overrun(const Access& access, unsigned lane, u64 bytes_left, records::Finding finding);
  void report(const Access& access, unsigned lane, records::Finding finding);
  UsedAllocation* allocation_at(u64 address);

  LaunchState& launch_;
  Races races_;
  TaintFlow taint_;
  EarlyStart early_start_;
  VariableBounds variable_bounds_;
  Shapes shapes_;
  std::array<UsedAllocation*, 4> recent_{};
  size_t next_recent_ = 0;
  // Loads of a word whose second half lies outside, by its address, until a compare-and-swap explains them.
  std::map<u64, std::pair<const Site*, records::Finding>> half_outside_;
};

}  // namespace wg::check
