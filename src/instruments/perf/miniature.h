// Predicts a launch from its first clusters, on a GPU just large enough for them.
//
// A few whole blocks say more than the starts of all. The miniature has as many blocks on each SM as the launch has,
// and those SMs' share of the crossbar, L2 and DRAM.
#pragma once

#include "instruments/perf/sample.h"

namespace wg::perf {

struct Extrapolation {
  double nanoseconds = 0;  // Beyond a launch's fixed cost.
  double footprint_bytes = 0;
  ReplayResult replay;
  double busiest_share = 0;
};

// `work` is the instructions of the launch's average cluster, over those of the sample's. A launch whose data fits L2
// finds there what lies in the `recent` pages.
Extrapolation extrapolate(const TimedGpu& machine, const hooks::LaunchInfo& launch, Sample sample, double work,
                          const RecentPages& recent);

}  // namespace wg::perf
