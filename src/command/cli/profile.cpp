#include "command/cli/on_card.h"
#include "command/cli/timed_command.h"
#include "support/replace_file.h"

namespace wg::cli {
namespace {

constexpr double kDefaultTolerance = 2;

struct ProfileOptions : TimedOptions {
  std::optional<std::string> baseline, save_baseline;
  std::optional<double> tolerance;
};

void declare_profile_options(Options& options, ProfileOptions& chosen) {
  declare_timed(options, "profile", chosen);
  declare_selection(options, chosen);
  options.value("--launch-count", chosen.launch_count, "Profile at most so many launches, in each process");
  options.flag("--sample", chosen.samples,
               "Run only some blocks of each profiled launch, which then leaves no results");
  options.value("--save-baseline", chosen.save_baseline, "Write each kernel's totals to this file");
  options.value("--baseline", chosen.baseline, "Exit with 1 if a kernel is slower than in this file");
  options.value("--tolerance", chosen.tolerance,
                text("How much slower it may be, in percent; by default, {}", kDefaultTolerance));
  options.example("warpglass profile --gpu a100 --html report.html ./app",
                  "Every launch, and a page with source lines and stalls");
  options.example("warpglass profile --kernel gemm --launch-skip 2 --launch-count 1 ./app",
                  "The third launch of one kernel");
  options.example("warpglass profile --save-baseline times.json ./app", "Keep each kernel's totals");
  options.example("warpglass profile --baseline times.json --tolerance 5 ./app",
                  "Exit with 1 if a kernel has become 5% slower");
}

std::optional<analysis::Baseline> read_baseline(const ProfileOptions& options) {
  if (options.tolerance && !(options.baseline && *options.tolerance >= 0 && *options.tolerance < 1e6))
    throw BadInput({"bad usage", "--tolerance needs --baseline, and a percentage from 0 up",
                    "write --baseline FILE --tolerance 5"});
  if (!options.baseline) return std::nullopt;
  const MappedFile file(options.baseline->c_str());
  analysis::Baseline baseline = report::parse_baseline(as_text(file.bytes()), *options.baseline);
  if (baseline.cold == options.cold) return baseline;
  throw BadInput({"bad usage", text("{} was saved with {} caches", *options.baseline, baseline.cold ? "cold" : "warm"),
                  baseline.cold ? "add --cold" : "leave out --cold"});
}

int profile(const ProfileOptions& options) {
  if (options.launch_count == 0)
    throw BadInput({"bad usage", "--launch-count 0 would profile nothing", "give 1 or more"});
  if (options.samples && (options.baseline || options.save_baseline || wants_native(options.program.settings)))
    throw BadInput(
        {"bad usage", "--sample gives estimates, which suit neither a baseline nor a real card", "leave it out"});
  if (wants_native(options.program.settings))
    return profile_on_card(options, options.baseline || options.save_baseline);
  const std::optional<analysis::Baseline> before = read_baseline(options);
  check_outputs(options, {options.save_baseline});
  Session session("profile", options.program);
  analysis::RunOutcome outcome = run_timed(session, "profile", options);
  analysis::ProfileRun run = analysis::read_profile(session.spool());
  run.cold = options.cold;
  run.filtered = options.filters();

  analysis::Baseline after = analysis::baseline_of(run, WARPGLASS_VERSION);
  after.takes_range = options.launch_skip || options.launch_count;
  std::optional<analysis::Gate> gate;
  if (before) gate = analysis::judge(*before, after, options.tolerance.value_or(kDefaultTolerance), outcome);
  // A baseline of half a run would let every later one pass or fail for nothing.
  const bool is_sound = outcome.is_sound() && !run.kernels.empty();
  const std::string why_unsound = outcome.is_sound() ? "no kernel ran to its end" : outcome.why_unsound();
  if (outcome.exit_status == 0 && ((gate && !gate->passed) || (options.save_baseline && !is_sound)))
    outcome.exit_status = 1;
  if (options.save_baseline && is_sound) replace_file(*options.save_baseline, report::baseline_json(after));
  write_reports(options, [&](bool for_page) { return report::profile_json(outcome, run, gate, for_page); });
  say(report::profile_text(run, gate));
  if (options.save_baseline && !is_sound)
    say(render(
        {text("{} was not written", *options.save_baseline), why_unsound, "save a baseline from a run that succeeds"}));
  return outcome.exit_status;
}

const bool kHasProfile =
    add_command("profile", "Count, time and find the bottleneck of each launch", declare_profile_options, profile);

}  // namespace
}  // namespace wg::cli
