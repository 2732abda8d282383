// What `profile` and `trace` tell of a run on a real card.
#pragma once

#include "command/analysis/overlap.h"
#include "command/report/profile_report.h"
#include "records/measured.h"

namespace wg::report {

records::GpuNote measured_gpu(const std::string& name);

// Of the kernels among the spans.
std::string measured_profile_text(const std::vector<records::MeasuredSpan>& kernels, const records::GpuNote& gpu);
std::string measured_profile_json(const analysis::RunOutcome& outcome,
                                  const std::vector<records::MeasuredSpan>& kernels, const records::GpuNote& gpu);

analysis::Timeline measured_timeline(const std::vector<records::MeasuredSpan>& spans, const records::GpuNote& gpu);
// A card does not say what its work waited for, so no obstacle is named.
analysis::TimelineAnalysis measured_analysis(const analysis::Timeline& timeline);

}  // namespace wg::report
