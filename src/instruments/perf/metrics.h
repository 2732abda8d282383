// Puts a launch's counts and predictions under Nsight Compute's names.
#pragma once

#include "instruments/perf/launch_model.h"

namespace wg::perf {

records::LaunchCost cost_of(const LaunchModel& model, const Prediction& prediction);
records::LaunchProfile profile_of(const TimedGpu& machine, const LaunchModel& model, const Prediction& prediction);
// Adds the instructions that ran, and the schedule.
void add_instructions(const LaunchModel& model, const Prediction& prediction, records::LaunchProfile& profile);

}  // namespace wg::perf
