// Hands each instruction of a cluster to what follows its kind. While no register and no memory has a mark, only the
// results of arithmetic on floats are looked at.
#pragma once

#include "instruments/nan/accesses.h"
#include "instruments/nan/tensor_memory.h"

namespace wg::nan {

class ClusterTracker final : public hooks::ClusterWatcher {
 public:
  ClusterTracker(LaunchState& launch, const hooks::LaunchInfo& info);

  void before(const hooks::Dispatch& dispatch) override;
  void after(const hooks::Dispatch& dispatch) override;
  void reached(const hooks::Dispatch& dispatch, const hooks::Reach& reach) override;
  void moved(const hooks::Dispatch& dispatch, const hooks::Moved& moved) override;
  void tensor_work(const hooks::Dispatch& dispatch, unsigned warp, const hooks::TensorWork& work) override;
  void printing(const hooks::Dispatch& dispatch, unsigned thread, std::string_view message) override;

 private:
  struct BlockState {
    std::vector<WarpState> warps;
    u32 marked_warps = 0;
  };

  Step step_of(const hooks::Dispatch& dispatch, unsigned warp);
  // For those of `warps` that issue the instruction.
  void for_each_step(const hooks::Dispatch& dispatch, u32 warps, const auto& visit);

  LaunchState& launch_;
  std::vector<BlockState> blocks_;
  Memories memories_;
  Accesses accesses_;
  TensorMemory tensor_memory_;

  // Of the dispatch that is running.
  const Site* site_ = nullptr;
  BlockState* block_ = nullptr;
  u32 accessing_warps_ = 0;
  unsigned copying_thread_ = 0;
};

}  // namespace wg::nan
