#include "command/cli/timed_command.h"
#include "command/report/explanation.h"

namespace wg::cli {
namespace {

void declare_explain_options(Options& options, TimedOptions& chosen) {
  declare_timed(options, "explain", chosen);
  declare_selection(options, chosen);
  options.example("warpglass explain ./app", "The first launch");
  options.example("warpglass explain --gpu t4 --kernel reduce --launch-skip 1 ./app",
                  "The second launch of one kernel, on a T4");
}

int explain(const TimedOptions& options) {
  check_outputs(options);
  TimedOptions one_launch = options;
  one_launch.launch_count = 1;
  Session session("explain", options.program);
  const analysis::RunOutcome outcome = run_timed(session, "explain", one_launch);
  const report::Explanation explanation = report::explain(session.spool());
  write_reports(options, [&](bool for_page) { return report::explanation_json(outcome, explanation, for_page); });
  say(report::explanation_text(explanation, options.filters()));
  return outcome.exit_status;
}

const bool kHasExplain =
    add_command("explain", "Follow one launch from the compiler to the semaphore", declare_explain_options, explain);

}  // namespace
}  // namespace wg::cli
