// Asynchronous work from its issue to its wait: cp.async, bulk copies, remote stores and wgmma. See flights.h.
#pragma once

#include "instruments/check/kernel/races.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::check {

class AsyncWork {
 public:
  AsyncWork(LaunchState& launch, Races& races) : launch_(launch), races_(races) {}

  // These three say which flight the warp's next accesses belong to.
  static void begin_small_copy(const Step& step);
  static void begin_bulk_copy(const Step& step);
  static void begin_product(const Step& step);
  static void note_range(const Site& site, BlockState& block, const hooks::Reach& reach);

  static void commit_copies(const Step& step);
  void wait_for_copies(const Step& step);
  void wait_for_products(const Step& step);
  // A node that covers all of the warp's cp.async so far, for an mbarrier that waits for them.
  NodeId release_copies(BlockState& block, unsigned warp);

  // Any other instruction of a warp that has products in flight.
  void check_registers(const Step& step);
  void check_exit(BlockState& block);

 private:
  void land(const Step& step, Tick flight);

  LaunchState& launch_;
  Races& races_;
};

}  // namespace wg::check
