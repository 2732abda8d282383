// Follows the blocks of one cluster, instruction by instruction.
#pragma once

#include "instruments/check/kernel/accesses.h"
#include "instruments/check/kernel/async_work.h"
#include "instruments/check/kernel/barriers.h"
#include "instruments/check/kernel/cluster_order.h"
#include "instruments/check/kernel/tensor_memory_check.h"

namespace wg::check {

class ClusterCheck : public hooks::ClusterWatcher {
 public:
  ClusterCheck(LaunchState& launch, Accesses& accesses, Dim3 first_block);
  ClusterCheck(const ClusterCheck&) = delete;
  ClusterCheck& operator=(const ClusterCheck&) = delete;

  void before(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void moved(const hooks::Dispatch& dispatch, const hooks::Moved& moved) override;
  void mbarrier_used(const hooks::Dispatch& dispatch, unsigned warp, u32 address, hooks::MbarrierEvent event) override;
  void tensor_work(const hooks::Dispatch& dispatch, unsigned warp, const hooks::TensorWork& work) override;
  void allocated(u64 address, u64 bytes) override;
  void freed(u64 address) override;
  void barrier_released(u32 rank, u32 id, u32 warps) override;
  void cluster_barrier_released() override;
  void stuck(u32 rank, unsigned thread, u32 pc, std::string_view wait) override;
  void finish(bool is_complete) override;

 private:
  void take(const Step& step);
  void follow_calls(const Step& step, u32 active);
  void access(const Step& step);
  void multiply(const Step& step);
  void synchronise(const Step& step);

  LaunchState& launch_;
  Accesses& accesses_;
  std::vector<BlockState> blocks_;  // By rank.
  AsyncWork async_work_;
  TensorMemoryCheck tensor_memory_;
  Barriers barriers_;
  ClusterBarrier cluster_barrier_;
  const Site* last_call_ = nullptr;
  u32 last_reacher_ = 0;  // The thread of the latest range.
  std::vector<u32> lines_;
};

}  // namespace wg::check
