// The cycle model of one GPU, for an instrument to hold. It times the launches that it is shown, and as a device's
// clock it books all work on the GPU's engines.
#pragma once

#include "instruments/perf/engines.h"
#include "instruments/perf/launch_model.h"
#include "instruments/perf/sampled_times.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::perf {

class CycleModel final : public hooks::Timing {
 public:
  // For a device whose launches are only ever sampled.
  explicit CycleModel(const gpus::Gpu& gpu) : machine_(gpu), cold_(false), follows_copies_(false) {}
  // If it is `cold`, each launch finds the caches empty.
  CycleModel(const gpus::Gpu& gpu, bool cold, const Budget& budget = {})
      : machine_(gpu), cold_(cold), budget_(budget) {}

  const TimedGpu& machine() const { return machine_; }

  // Tells L2 of a copy that has run.
  void note_copy(const hooks::CopyRun& copy);

  // Every model of the process finds its caches empty at its next launch. No work may be running.
  static void empty_all_caches();

  // A launch that nobody has timed takes its sample's time, or if the program cannot see it, an estimate.
  std::unique_ptr<hooks::Sampler> sample(const hooks::LaunchInfo& launch) override;
  Booking finish_kernel(Nanoseconds ready, const hooks::KernelRun& run) override;
  Booking finish_copy(Nanoseconds ready, const hooks::CopyRun& copy) override;
  Booking finish_stand_in(Nanoseconds ready, const hooks::StandIn& stand_in) override;

 private:
  friend class TimedLaunch;

  std::unique_ptr<Chip>& idle_chip();
  void catch_up_on_emptying();

  TimedGpu machine_;
  bool cold_;
  bool follows_copies_ = true;
  Budget budget_;
  Engines engines_{machine_};
  SampledTimes sampled_{machine_, cold_};
  u64 emptyings_ = 0;
  // Each launch is timed as if it had the GPU to itself. One that starts while another is unfinished gets a cold chip.
  std::unique_ptr<Chip> idle_chip_;
};

// One launch on that model, for a LaunchWatcher to hold. That watcher's sight must be kInTurn.
class TimedLaunch {
 public:
  // With more `threads` than one, a long launch is replayed while it runs.
  TimedLaunch(CycleModel& gpu, const hooks::LaunchInfo& launch, u32 threads = 1);
  TimedLaunch(const TimedLaunch&) = delete;
  TimedLaunch& operator=(const TimedLaunch&) = delete;

  void watch(u64 cluster, hooks::ClusterWatchers& watchers);
  hooks::Demand finish(const hooks::LaunchEnding& ending);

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
