// Follows the blocks of one cluster, instruction by instruction.
#pragma once

#include "instruments/check/accesses.h"
#include "machine/hooks/cluster_watcher.h"

namespace wg::check {

class ClusterCheck final : public hooks::ClusterWatcher {
 public:
  ClusterCheck(LaunchState& launch, Accesses& accesses, Dim3 first_block);
  ClusterCheck(const ClusterCheck&) = delete;
  ClusterCheck& operator=(const ClusterCheck&) = delete;

  void before(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void mbarrier_used(const hooks::Dispatch& dispatch, unsigned warp, u32 address, hooks::MbarrierEvent event) override;
  void allocated(u64 address, u64 bytes) override;
  void barrier_released(u32 rank, u32 id, u32 warps) override;
  void cluster_barrier_released() override;
  void stuck(u32 rank, unsigned thread, u32 pc, std::string_view wait) override;
  void finish(bool is_complete) override;

 private:
  void take(const Step& step);
  void shuffle(const Step& step);
  void report_partial_warp(const Step& step);
  void synchronise_warp(const Step& step);
  void arrive(const Step& step);
  void complete_copies(const Step& step, u32 groups_before);
  void report_divergence(const Site& site, const BlockState& block, u32 thread, const Site& other, u32 other_thread);

  LaunchState& launch_;
  Accesses& accesses_;
  std::vector<BlockState> blocks_;  // By rank.
  Meeting cluster_barrier_;
};

}  // namespace wg::check
