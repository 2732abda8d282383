#include "command/report/measured_report.h"

#include <algorithm>
#include <numeric>

#include "command/compare/statistics.h"
#include "command/report/document.h"
#include "command/report/run_json.h"
#include "support/names.h"

namespace wg::report {
namespace {

using records::MeasuredSpan;
using records::Span;

constexpr size_t kMostKernelsListed = 30;

// Gives the streams and threads of one process small numbers, in the order in which they appear.
class Lanes {
 public:
  u32 of(const MeasuredSpan& span) {
    if (span.kind == MeasuredSpan::Kind::kCall || span.kind == MeasuredSpan::Kind::kJit)
      return threads_.try_emplace(span.lane, threads_.size() + 1).first->second;
    return span.lane == 0
               ? records::kDefaultStream
               : streams_.try_emplace(span.lane, records::kDefaultStream + streams_.size() + 1).first->second;
  }

 private:
  std::map<u32, u32> threads_, streams_;
};

Span span_of(const MeasuredSpan& measured, u32 lane, u64 origin) {
  using Kind = Span::Kind;
  constexpr std::array<std::pair<Kind, const char*>, 7> kKinds{{{Kind::kKernel, ""},
                                                                {Kind::kCopyIn, "copy to the GPU"},
                                                                {Kind::kCopyOut, "copy to the host"},
                                                                {Kind::kCopyWithin, "copy on the GPU"},
                                                                {Kind::kCopyWithin, "fill"},
                                                                {Kind::kCall, ""},
                                                                {Kind::kJit, ""}}};
  const auto [kind, name] = kKinds.at(static_cast<size_t>(measured.kind));
  const u64 start = measured.start - origin;
  return {.kind = kind,
          .name = measured.name.empty() ? name : analysis::kernel_name(measured.name),
          .start = start,
          .end = measured.end - origin,
          .lane = lane,
          .context = measured.device,
          .device = measured.device,
          .submitted = start,
          .ready = start,
          .alone = measured.end - measured.start,
          .amount = kind == Kind::kKernel ? measured.grid.count() : measured.bytes,
          .process = measured.process};
}

}  // namespace

records::GpuNote measured_gpu(const std::string& name) {
  return {.id = "native", .name = name, .timing_source = "CUPTI"};
}

std::string measured_profile_text(const std::vector<MeasuredSpan>& kernels, const records::GpuNote& gpu) {
  std::map<std::string, std::vector<double>> by_kernel;
  for (const MeasuredSpan& kernel : kernels) by_kernel[kernel.name].push_back(kernel.nanoseconds());
  std::multimap<double, Document::Row, std::greater<>> by_time;
  for (const auto& [name, times] : by_kernel) {
    const double total = std::accumulate(times.begin(), times.end(), 0.0);
    by_time.emplace(
        total, Document::Row{shortened(analysis::kernel_name(name)), counted(times.size(), ""), duration_text(total),
                             duration_text(compare::median(times)), duration_text(std::ranges::min(times)),
                             duration_text(std::ranges::max(times))});
  }
  Document document;
  document.heading("warpglass", kernels.empty() ? "no kernel ran to its end." : "the durations of its kernels.");
  document.point(analysis::provenance(gpu));
  document.point("Counters and bottlenecks come from a simulated GPU.");
  std::vector<Document::Row> rows{{"kernel", "launches", "total", "median", "shortest", "longest"}};
  for (const auto& [total, row] : by_time) {
    if (rows.size() <= kMostKernelsListed) rows.push_back(row);
  }
  if (!kernels.empty()) document.table(rows);
  if (by_time.size() > kMostKernelsListed)
    document.paragraph(text("{} more: see --json.", counted(by_time.size() - kMostKernelsListed, "kernel")));
  return document.str();
}

std::string measured_profile_json(const analysis::RunOutcome& outcome, const std::vector<MeasuredSpan>& kernels,
                                  const records::GpuNote& gpu) {
  Json json = outcome_json("profile", outcome, {gpu});
  json["launches"] = Json::array();
  for (const MeasuredSpan& kernel : kernels) {
    const Json metrics{{records::kDurationMetric, kernel.end - kernel.start},
                       {"launch__grid_size", kernel.grid.count()},
                       {"launch__block_size", kernel.block.count()},
                       {"launch__registers_per_thread", kernel.registers}};
    json["launches"].push_back({{"kernel", analysis::kernel_name(kernel.name)},
                                {"symbol", kernel.name},
                                {"process", kernel.process},
                                {"number", kernel.number},
                                {"metrics", metrics}});
  }
  return json_text(json);
}

analysis::Timeline measured_timeline(const std::vector<MeasuredSpan>& spans, const records::GpuNote& gpu) {
  analysis::Timeline timeline{.gpus = {gpu}};
  if (spans.empty()) return timeline;
  const u64 origin = std::ranges::min_element(spans, {}, &MeasuredSpan::start)->start;
  std::map<u32, Lanes> lanes;
  std::map<std::pair<u32, u32>, u64> calls;  // When each started, by process and correlation.
  for (const MeasuredSpan& span : spans) {
    if (span.kind == MeasuredSpan::Kind::kCall)
      calls.try_emplace({span.process, span.correlation}, span.start - origin);
  }
  for (const MeasuredSpan& measured : std::span(spans).first(std::min(spans.size(), records::kMostSpans))) {
    Span& span = timeline.spans.emplace_back(span_of(measured, lanes[measured.process].of(measured), origin));
    if (const auto call = calls.find({measured.process, measured.correlation}); call != calls.end())
      span.submitted = std::min(span.start, call->second);
  }
  timeline.left_out = spans.size() - timeline.spans.size();
  // Of two that start together, the longer encloses the other.
  std::ranges::stable_sort(timeline.spans, {},
                           [](const Span& span) { return std::tuple(span.process, span.start, ~span.end); });
  return timeline;
}

analysis::TimelineAnalysis measured_analysis(const analysis::Timeline& timeline) {
  analysis::TimelineAnalysis analysis = analysis::analyse(timeline);
  for (analysis::Window& window : analysis.windows) window.overlap.obstacles.clear();
  return analysis;
}

}  // namespace wg::report
