// Finds what a launch's costs are worth, by replaying its start without each of them.
#pragma once

#include "instruments/perf/launch_model.h"

namespace wg::perf {

class ReliefFinder {
 public:
  // In warp instructions and their addresses: what to keep of a launch for it.
  static constexpr u64 kSample = 2 << 20;

  explicit ReliefFinder(const TimedGpu& machine) : machine_(machine) {}

  // Those that save a few percent at least. Replays take time, so a long run has them only for some of its launches.
  std::vector<records::Relief> find(const LaunchModel& model, const Prediction& prediction);

 private:
  const TimedGpu& machine_;
  std::unique_ptr<Chip> chip_;       // Its own, so that later launches find L2 as it was.
  u64 profiled_ = 0, replayed_ = 0;  // Instructions.
};

}  // namespace wg::perf
