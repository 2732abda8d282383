// Follows one launch, instruction by instruction.
#pragma once

#include "instruments/check/accesses.h"

namespace wg::check {

class KernelCheck {
 public:
  KernelCheck(Process& process, Sites& sites, const hooks::LaunchInfo& info, std::shared_ptr<Task> task)
      : launch_{process, info, std::move(task)}, sites_(sites), accesses_(launch_) {}

  const LaunchState& state() const { return launch_; }
  std::vector<Footprint> footprints(const Watched& watched) { return accesses_.races().footprints(watched); }
  bool has_strong_accesses() { return accesses_.races().has_strong_accesses(); }
  bool is_complete() const { return finished_clusters_ == launch_.info.grid.count() / launch_.info.cluster.count(); }

  // The dispatch's site, or null if the checker need not look at it. This alone needs no lock.
  Site* site_to_check(const hooks::Dispatch& dispatch) {
    Site& site = sites_.at(dispatch, dispatch.pc());
    if (site.bank0_offset != 0 && std::ranges::count(launch_.task->kernel.reserve_fields, site.bank0_offset) != 0)
      accesses_.uses_reserve = true;
    return site.touches_no_state() && tainted_blocks_ == 0 ? nullptr : &site;
  }
  void before(const hooks::Dispatch& dispatch, Site& site);

  // These come while the latest dispatch runs.
  void reached(u32 thread, hooks::Space space, hooks::AccessKind kind, u64 address, u32 bytes);
  void mbarrier_used(unsigned warp, u32 address, hooks::MbarrierEvent event);
  void barrier_released(Dim3 block, u32 barrier, u32 warps);
  void cluster_barrier_released(Dim3 first_block);
  void cluster_finished(Dim3 first_block);
  void stuck(Dim3 block, u32 thread, u32 pc, std::string_view wait);
  void end_early();
  void forget(const Allocation* allocation, u64 address, u64 bytes);

 private:
  void take(const Step& step);
  void shuffle(const Step& step);
  void report_partial_warp(const Step& step);
  void synchronise_warp(const Step& step);
  void arrive(const Step& step);
  void complete_copies(const Step& step, u32 groups_before);
  void report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other, u32 other_thread);

  LaunchState launch_;
  Sites& sites_;
  Accesses accesses_;
  BlockState* block_ = nullptr;  // Of the latest dispatch.
  Site* site_ = nullptr;
  std::vector<Party> stuck_;
  u64 tainted_blocks_ = 0, finished_clusters_ = 0;
};

}  // namespace wg::check
