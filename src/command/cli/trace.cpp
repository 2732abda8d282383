#include "command/cli/on_card.h"
#include "command/cli/timed_command.h"
#include "command/report/trace_report.h"

namespace wg::cli {
namespace {

void declare_trace_options(Options& options, TimedOptions& chosen) {
  declare_timed(options, "trace", chosen);
  options.example("warpglass trace ./app", "What overlaps, and what prevents more");
  options.example("warpglass trace --html timeline.html --json perfetto.json ./app",
                  "The timeline as a page, and for Perfetto");
}

int trace(const TimedOptions& options) {
  if (wants_native(options.program.settings)) return trace_on_card(options);
  check_outputs(options);
  Session session("trace", options.program);
  const analysis::RunOutcome outcome = run_timed(session, "trace", options);
  const analysis::Timeline timeline = analysis::read_timeline(session.spool());
  const analysis::TimelineAnalysis analysis = analysis::analyse(timeline);
  write_reports(options, [&](bool /*for_page*/) { return report::trace_json(outcome, timeline, analysis); });
  say(report::trace_text(timeline, analysis));
  if (!options.json && !options.html && !timeline.spans.empty())
    say("\nFor the timeline, add --html FILE, or --json FILE and open that in Perfetto.\n");
  return outcome.exit_status;
}

const bool kHasTrace =
    add_command("trace", "Show host calls, copies and kernels on a timeline, and what keeps them from overlapping",
                declare_trace_options, trace);

}  // namespace
}  // namespace wg::cli
