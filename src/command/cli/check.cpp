#include <unistd.h>

#include <algorithm>

#include "command/analysis/suppressions.h"
#include "command/cli/output_file.h"
#include "command/cli/progress.h"
#include "command/cli/session.h"
#include "command/report/check_report.h"
#include "records/settings.h"
#include "support/quantities.h"

namespace wg::cli {
namespace {

using Kind = records::FindingKind;

constexpr u64 kDefaultPrintLimit = 100;

struct CheckOptions {
  ProgramOptions program;
  std::optional<std::string> json, sarif, log_file;
  std::vector<std::string> suppressions;
  std::string tool = "all", leak_check, processes;
  std::optional<u64> error_status, print_limit, schedule;
  bool has_error_summary = false, follows_nans = false;
};

void declare_check_options(Options& options, CheckOptions& chosen) {
  declare_program(options, "check", chosen.program);
  options.value("--json", chosen.json, "Also write the findings to this file");
  options.value("--sarif", chosen.sarif, "Also write them as SARIF, for code scanning");
  options.value("--suppressions", chosen.suppressions, "A file of findings to leave out; may be repeated");
  options.value("--schedule", chosen.schedule, "Check the order of execution that this seed picks, as for run");
  options.flag("--nan", chosen.follows_nans, "Also report the operation that made each NaN which is stored");
  options.choice("--tool", chosen.tool, {"all", "memcheck", "racecheck", "initcheck", "synccheck"},
                 "Report only that family of findings");
  options.choice("--leak-check", chosen.leak_check, {"full", "no"},
                 "Whether to report leaks; by default, only without --tool");
  options.value("--error-exitcode", chosen.error_status,
                "The exit status for findings, in place of 1; 0 keeps the program's");
  options.value("--log-file", chosen.log_file, "Write the report here, not to standard error; %p is the process id");
  options.value("--print-limit", chosen.print_limit,
                text("Print at most so many findings, or all for 0; by default, {}", kDefaultPrintLimit));
  options.choice("--target-processes", chosen.processes, {"all"}, "Every process that the program starts is checked");
  options.flag("--error-summary", chosen.has_error_summary,
               "Report on standard output, and end with the summary line of compute-sanitizer");
  options.refuse("--skip-repeats", "it judges every access, and a reused launch makes none", "leave it out");
  options.example("warpglass check ./app", "Every kind of finding");
  options.example("warpglass check --nan ./app", "Also where each NaN was made");
  options.example("warpglass check --tool racecheck --schedule 7 ./app", "Races alone, in another order of execution");
  options.example("warpglass check --sarif findings.sarif --suppressions known.txt ctest",
                  "A test suite, for code scanning");
}

bool is_wanted(const CheckOptions& options, Kind kind) {
  std::string_view tool = "memcheck";
  switch (kind) {
    case Kind::kLeak: return options.leak_check.empty() ? options.tool == "all" : options.leak_check == "full";
    case Kind::kApiError: return true;  // No tool has seen the work that was refused.
    case Kind::kNan: return true;       // It is made only when asked for.
    case Kind::kUninitialized: tool = "initcheck"; break;
    case Kind::kBarrierDivergence: tool = "synccheck"; break;
    case Kind::kSharedRace:
    case Kind::kGlobalRace:
    case Kind::kStreamRace: tool = "racecheck"; break;
    default: break;
  }
  return options.tool == "all" || options.tool == tool;
}

std::vector<analysis::Suppression> read_suppressions(const std::vector<std::string>& paths) {
  std::vector<analysis::Suppression> all;
  for (const std::string& path : paths) {
    const MappedFile file(path.c_str());
    std::ranges::move(analysis::parse_suppressions(as_text(file.bytes()), path), std::back_inserter(all));
  }
  return all;
}

void leave_out(analysis::CheckRun& run, const CheckOptions& options, const std::vector<analysis::Suppression>& rules) {
  std::vector<analysis::PlacedFinding> kept;
  for (analysis::PlacedFinding& finding : run.findings) {
    const bool is_suppressed = std::ranges::any_of(rules, [&](const auto& rule) { return rule.covers(finding); });
    if (!is_wanted(options, finding.kind)) {
      if (!is_suppressed && finding.kind != Kind::kLeak) ++run.of_other_tools;
    } else if (is_suppressed) {
      ++run.suppressed;
    } else {
      kept.push_back(std::move(finding));
    }
  }
  run.findings = std::move(kept);
}

// With a status of 0 for findings, the user has accepted them, and so the faults that they lead to.
int status_of(const analysis::CheckRun& run, const analysis::RunOutcome& outcome, int for_findings) {
  if (!run.findings.empty()) return for_findings != 0 ? for_findings : outcome.exit_status;
  return outcome.exit_status == 0 && !run.limits.empty() ? Stop::kExitStatus : outcome.exit_status;
}

// Scripts look for "0 errors", so a check that is incomplete has one for each limit.
std::string error_summary(const analysis::CheckRun& run, std::string_view tool) {
  const size_t count = run.findings.empty() ? run.limits.size() : run.findings.size();
  if (tool != "racecheck") return text("========= ERROR SUMMARY: {}\n", counted(count, "error"));
  return text("========= RACECHECK SUMMARY: {} displayed ({}, 0 warnings)\n", counted(count, "hazard"),
              counted(count, "error"));
}

// A check that runs under another, as pytest's do, looks for no less than that one.
std::vector<std::string> instruments_for(const CheckOptions& options) {
  const auto outer = records::InstrumentSettings::decode(environment(records::kInstrumentVariable).value_or(""));
  if (options.follows_nans || outer.has("nan")) return {"check", "nan"};
  return {"check"};
}

int check(const CheckOptions& options) {
  if (options.error_status > 255)
    throw BadInput({"bad usage", "--error-exitcode is over 255", "give a status from 0 to 255"});
  const std::vector<analysis::Suppression> suppressions = read_suppressions(options.suppressions);
  const std::optional<std::string> log =
      options.log_file ? std::optional(expand_log_name(*options.log_file)) : std::nullopt;
  check_outputs(options.program.command, {options.json, options.sarif, log});

  ProgramOptions program = options.program;
  if (!program.command.empty() && program.command.front().ends_with(".cu")) program.nvcc_flags.emplace_back("-g");
  Session session("check", program);
  std::map<std::string, std::string> variables;
  if (options.schedule) variables[records::kScheduleVariable] = std::to_string(*options.schedule);
  const Judge judge = [&](const analysis::RunOutcome& outcome, records::Bookmark& bookmark) {
    const bool is_later_part = !bookmark.offsets.empty();
    analysis::CheckRun run = analysis::read_check(session.spool(), bookmark, outcome);
    leave_out(run, options, suppressions);
    run.saw_device = run.saw_device || is_later_part;
    return run;
  };
  session.judge_by(judge);
  session.run({.instruments = instruments_for(options)}, variables);

  analysis::RunOutcome outcome = session.outcome();
  records::Bookmark rest = outcome.taken;
  const analysis::CheckRun run = judge(outcome, rest);
  outcome.exit_status = status_of(run, outcome, static_cast<int>(options.error_status.value_or(1)));

  if (options.json) write_file(*options.json, report::check_json(run, outcome));
  if (options.sarif)
    write_file(*options.sarif, report::check_sarif(run, outcome, WARPGLASS_VERSION, std::filesystem::current_path()));
  // The verdict is then the program's to give.
  if (options.program.hands_over && run.findings.empty() && run.limits.empty()) return outcome.exit_status;
  std::string words =
      report::check_text(run, session.program().string(), options.print_limit.value_or(kDefaultPrintLimit));
  // They join the last line, which is the verdict.
  if (const std::string omissions = run.omissions(); !omissions.empty())
    words.insert(words.size() - 1, text("; {}", omissions));
  if (options.has_error_summary) words += error_summary(run, options.tool);
  const OwnProgress::Pause pause;
  if (log) {
    write_file(*log, words);
  } else if (!options.has_error_summary || !write_all(STDOUT_FILENO, words)) {
    say(words);
  }
  return outcome.exit_status;
}

const bool kHasCheck = add_command("check", "Run a program, and report its memory errors, races and ordering bugs",
                                   declare_check_options, check);

}  // namespace
}  // namespace wg::cli
