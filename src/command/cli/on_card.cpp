#include "command/cli/on_card.h"

#include "command/report/measured_report.h"
#include "command/report/trace_report.h"
#include "records/capture.h"
#include "records/selection.h"

namespace wg::cli {
namespace {

struct MeasuredRun {
  analysis::RunOutcome outcome;
  records::GpuNote gpu;
  std::vector<records::MeasuredSpan> spans;
};

MeasuredRun measure(std::string_view name, const TimedOptions& options, records::Pass pass) {
  if (options.cold) throw BadInput({"bad usage", "--cold is for a simulated GPU", "leave it out with --gpu native"});
  check_outputs(options);
  const native::Card card;
  NativeSession session(name, options.program, card);
  session.run({.pass = pass});
  return {session.outcome(), report::measured_gpu(card.name()), records::read_measured(session.spool())};
}

}  // namespace

int profile_on_card(const TimedOptions& options, bool uses_baseline) {
  if (uses_baseline || options.html)
    throw BadInput({"bad usage", "baselines and --html need counters, and --gpu native gives only durations",
                    "use --json, or a simulated GPU"});
  MeasuredRun run = measure("profile", options, records::Pass::kTimes);
  std::map<u32, records::Selector> selectors;  // By process.

  std::erase_if(run.spans, [&](const records::MeasuredSpan& span) {
    records::Selector& selector = selectors.try_emplace(span.process, options.selection()).first->second;
    return span.kind != records::MeasuredSpan::Kind::kKernel || !selector.next(span.name);
  });
  write_reports(options,
                [&](bool /*for_page*/) { return report::measured_profile_json(run.outcome, run.spans, run.gpu); });
  say(report::measured_profile_text(run.spans, run.gpu));
  return run.outcome.exit_status;
}

int trace_on_card(const TimedOptions& options) {
  const MeasuredRun run = measure("trace", options, records::Pass::kTimeline);
  const analysis::Timeline timeline = report::measured_timeline(run.spans, run.gpu);
  const analysis::TimelineAnalysis analysis = report::measured_analysis(timeline);
  write_reports(options, [&](bool /*for_page*/) { return report::trace_json(run.outcome, timeline, analysis); });
  say(report::trace_text(timeline, analysis));
  return run.outcome.exit_status;
}

}  // namespace wg::cli
