#include "command/cli/output_file.h"
#include "command/cli/session.h"
#include "command/report/coverage_report.h"
#include "command/report/page.h"

namespace wg::cli {
namespace {

struct CoverageOptions {
  ProgramOptions program;
  std::optional<std::string> lcov, html, json;
  std::optional<std::string> counts;  // Where earlier commands have kept theirs.
};

void declare_coverage_options(Options& options, CoverageOptions& chosen) {
  declare_program(options, "coverage", chosen.program);
  options.value("--lcov", chosen.lcov, "Also write the counts as an lcov tracefile");
  options.value("--html", chosen.html, "Also write the source, with its counts, as a page");
  options.value("--json", chosen.json, "Also write the counts to this file");
  options.internal("--from-counts", chosen.counts);
  options.refuse("--skip-repeats", "it counts every launch, and a reused one runs nothing", "leave it out");
  options.example("warpglass coverage --html coverage.html ./app", "Which lines of the kernels never ran");
  options.example("warpglass coverage --lcov device.info ./run_tests", "A test suite, for genhtml or a code host");
}

Stop nothing_to_count(const analysis::Coverage& coverage, const analysis::RunOutcome& outcome) {
  std::string cause = coverage.uncounted.empty() ? "no device code of your own has line information"
                                                 : "the kernels that ran have no line information";
  if (outcome.exit_status != 0) cause += text(", and {}", outcome.why_unsound());
  return Stop({"there is no coverage to report", cause,
               "compile with nvcc -lineinfo or -G, or give NVRTC and CuPy the option -lineinfo; Triton and Numba need "
               "nothing, unless their line information is turned off"});
}

int report_on(const Path& spool, const analysis::RunOutcome& outcome, const CoverageOptions& options) {
  const analysis::Coverage coverage = analysis::read_coverage(spool);
  if (coverage.files.empty()) throw nothing_to_count(coverage, outcome);
  if (options.lcov) write_file(*options.lcov, report::coverage_lcov(coverage));
  if (options.json) write_file(*options.json, report::coverage_json(coverage, outcome, false));
  if (options.html) write_file(*options.html, report::page_of(report::coverage_json(coverage, outcome, true)));
  say(report::coverage_text(coverage, std::filesystem::current_path()));
  if (!outcome.is_sound()) say(text("\nMore might have run, but {}.\n", printable(outcome.why_unsound())));
  return outcome.exit_status;
}

int coverage(const CoverageOptions& options) {
  check_outputs(options.program.command, {options.lcov, options.html, options.json});
  if (options.counts) return report_on(*options.counts, {.command = options.program.command}, options);
  Session session("coverage", options.program);
  session.run({.instruments = {"coverage"}});
  return report_on(session.spool(), session.outcome(), options);
}

const bool kHasCoverage = add_command("coverage", "Run a program, and show which lines and branches of its kernels ran",
                                      declare_coverage_options, coverage);

}  // namespace
}  // namespace wg::cli
