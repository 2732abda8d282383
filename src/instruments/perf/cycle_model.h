// The cycle model of one GPU, for an instrument to hold. It times the launches that it is shown, and as a device's
// clock it books all work on the GPU's engines.
#pragma once

#include "instruments/perf/engines.h"
#include "instruments/perf/launch_model.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::perf {

class CycleModel final : public hooks::Timing {
 public:
  // If it is `cold`, each launch finds the caches empty.
  CycleModel(const gpus::Gpu& gpu, bool cold, const Budget& budget = {})
      : machine_(gpu), cold_(cold), budget_(budget) {}

  const TimedGpu& machine() const { return machine_; }

  // Tells L2 of a copy that has run.
  void note_copy(const hooks::CopyRun& copy);

  // A launch that nobody has timed takes the estimate's time.
  Booking finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) override;
  Booking finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) override;
  Booking finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in) override;

 private:
  friend class TimedLaunch;

  std::unique_ptr<Chip>& idle_chip();

  TimedGpu machine_;
  bool cold_;
  Budget budget_;
  Engines engines_{machine_};
  // Each launch is timed as if it had the GPU to itself. One that starts while another is unfinished gets a cold chip.
  std::unique_ptr<Chip> idle_chip_;
};

// One launch on that model, for a LaunchWatcher to hold. That watcher's sight must be kInTurn.
class TimedLaunch {
 public:
  TimedLaunch(CycleModel& gpu, const hooks::LaunchInfo& launch);
  TimedLaunch(const TimedLaunch&) = delete;
  TimedLaunch& operator=(const TimedLaunch&) = delete;

  void watch(u64 cluster, hooks::ClusterWatchers& watchers) { watchers.push_back(model_.watch(cluster)); }
  hooks::Demand finish();

  const TimedGpu& machine() const { return gpu_.machine(); }
  const LaunchModel& model() const { return model_; }
  // Once it has finished.
  const Prediction& prediction() const { return prediction_; }

 private:
  Chip& take_chip();

  CycleModel& gpu_;
  std::unique_ptr<Chip> chip_;
  LaunchModel model_;
  Prediction prediction_;
};

}  // namespace wg::perf
