// Runs the cycle model on the launches of one device.
#pragma once

#include <map>

#include "instruments/perf/launch_model.h"

namespace wg::perf {

class KernelTimer : public hooks::Observer {
 public:
  KernelTimer(const gpus::Gpu& gpu, bool cold, const Budget& budget = {})
      : machine_(gpu), cold_(cold), budget_(budget) {}

  void launch_started(const hooks::LaunchInfo& launch) override;
  void launch_finished(const hooks::LaunchInfo& launch) override;
  void cluster_finished(const hooks::LaunchInfo& launch, Dim3 first_block) override;
  void before(const hooks::Dispatch& dispatch) override;
  void barrier_released(const hooks::LaunchInfo& launch, Dim3 block, u32 barrier, u32 warps) override;
  void cluster_barrier_released(const hooks::LaunchInfo& launch, Dim3 first_block) override;
  void mbarrier_used(const hooks::LaunchInfo& launch, Dim3 block, unsigned warp, u32 address,
                     hooks::MbarrierEvent event) override;
  void reached(const hooks::LaunchInfo& launch, Dim3 block, unsigned thread, hooks::AccessKind kind, u64 address,
               u32 bytes) override;

  // Tells L2 of a copy that has run.
  void note_copy(const hooks::CopyRun& copy);

  const Machine& machine() const { return machine_; }

 protected:
  // Launches that are not selected run unwatched.
  virtual bool selects(const hooks::LaunchInfo& /*launch*/) { return true; }
  virtual void timed(const LaunchModel& model, const Prediction& prediction) = 0;

 private:
  struct Watched {
    std::unique_ptr<LaunchModel> model;
    std::unique_ptr<Chip> chip;
  };

  LaunchModel* model_of(const hooks::LaunchInfo& launch);
  std::unique_ptr<Chip>& idle_chip();

  Machine machine_;
  bool cold_;
  Budget budget_;
  // Each launch is timed as if it had the GPU to itself. One that starts while another is unfinished gets a cold chip.
  std::unique_ptr<Chip> idle_chip_;
  std::map<u64, Watched> watched_;
  u64 latest_launch_ = 0;
  LaunchModel* latest_model_ = nullptr;
};

}  // namespace wg::perf
