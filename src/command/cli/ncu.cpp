// `ncu` on a simulated machine is this command, which takes Nsight Compute's common options.
#include <regex>

#include "command/analysis/profile_run.h"
#include "command/cli/output_file.h"
#include "command/cli/session.h"
#include "command/report/ncu_report.h"
#include "records/frames.h"
#include "records/metric_names.h"
#include "support/names.h"

namespace wg::cli {
namespace {

using Name = records::Selection::Name;

struct NcuOptions {
  ProgramOptions program;
  std::vector<std::string> metrics, ignored;
  std::optional<std::string> kernel, log_file;
  std::optional<u64> skip, count;
  std::string name_base = "function", page = "details", units, caches = "all";
  bool csv = false, lists_metrics = false, prints_version = false, overwrites = false;
};

void declare_ncu_options(Options& options, NcuOptions& chosen) {
  declare_program(options, "ncu", chosen.program);
  options.value("--metrics", chosen.metrics, "Names with commas between, or regex:PATTERN; by default, all");
  options.value("-k,--kernel-name", chosen.kernel, "Only kernels of this name, or regex:PATTERN");
  options.choice("--kernel-name-base", chosen.name_base, {"function", "demangled", "mangled"}, "Which name that is");
  options.value("-s,--launch-skip", chosen.skip, "Pass over so many of their launches, in each process");
  options.value("-c,--launch-count", chosen.count, "Profile at most so many launches, in each process");
  options.flag("--csv", chosen.csv, "Print comma-separated values");
  options.choice("--page", chosen.page, {"details", "raw"}, "With --csv, a row or a column for each metric");
  options.choice("--print-units", chosen.units, {"auto", "base"}, "Whether to scale times and sizes");
  options.choice("--cache-control", chosen.caches, {"all", "none"}, "Whether to empty the caches before each launch");
  options.value("--log-file", chosen.log_file, "Write to this file, and not to standard output");
  options.flag("--query-metrics", chosen.lists_metrics, "List the metrics, and run nothing");
  options.flag("-v,--version", chosen.prints_version, "Say what this command is");
  options.value("--clock-control,--replay-mode,--target-processes,--set,--section", chosen.ignored,
                "These have no effect");
  options.flag("-f,--force-overwrite", chosen.overwrites, "Nor has this");
  options.refuse("-o,--export", "it cannot write Nsight Compute's report files",
                 "use --csv, or warpglass profile --html");
  options.example("warpglass ncu --metrics gpu__time_duration.sum,dram__bytes_read.sum -k regex:gemm -c 2 --csv ./app",
                  "Two launches, as a script for Nsight Compute expects them");
}

std::string pattern_of_name(const std::string& kernel) {
  constexpr std::string_view kPattern = "regex:";
  if (!kernel.starts_with(kPattern)) return "^" + std::regex_replace(kernel, std::regex(R"([^\w])"), R"(\$&)") + "$";
  const std::string pattern = kernel.substr(kPattern.size());
  std::ignore = std::regex(pattern);
  return pattern;
}

std::vector<records::LaunchProfile> launches_in(const Path& spool) {
  std::vector<records::LaunchProfile> launches;
  records::read_frames(spool, [&](const records::Frame& frame) {
    if (!frame.holds<records::LaunchProfile>()) return;
    auto launch = frame.as<records::LaunchProfile>();
    launch.process = frame.process;
    if (launch.complete) launches.push_back(std::move(launch));
  });
  return launches;
}

// A table has its caveats in it. CSV has no place for them.
void say_what_times_are(const std::vector<records::LaunchProfile>& launches, bool is_csv) {
  std::set<std::string> lines;
  for (const records::LaunchProfile& launch : launches) {
    lines.insert(analysis::provenance(launch.gpu));
    for (const std::string& caveat : is_csv ? launch.caveats : std::vector<std::string>())
      lines.insert(text("The time of {} is rough: {}.", name_in_message(launch.kernel), caveat));
  }
  for (const std::string& line : lines) say(text("warpglass: {}\n", line));
}

int profile_as_ncu(const NcuOptions& options) {
  report::NcuFormat format{.is_csv = options.csv,
                           .is_raw = options.page == "raw",
                           .has_base_units = options.units == "base" || (options.csv && options.units.empty())};
  records::Selection selection{.skip = options.skip, .count = options.count};
  selection.matched = options.name_base == "function"  ? Name::kFunction
                      : options.name_base == "mangled" ? Name::kMangled
                                                       : Name::kDemangled;
  try {
    format.metrics = report::choose_metrics(options.metrics);
    if (options.kernel) selection.pattern = pattern_of_name(*options.kernel);
  } catch (const std::regex_error& error) {
    throw BadInput({"bad usage", text("a pattern after regex: is malformed: {}", error.what()), "correct it"});
  }
  std::optional<std::string> log;
  if (options.log_file && options.log_file != "stdout" && options.log_file != "stderr")
    log = expand_log_name(*options.log_file);
  check_outputs(options.program.command, {log});

  Session session("ncu", options.program);
  session.run(
      {.instruments = {"profile"}, .cold = options.caches == "all", .only_metrics = true, .selection = selection});
  const std::vector<records::LaunchProfile> launches = launches_in(session.spool());
  say_what_times_are(launches, options.csv);
  format.program = session.program().filename();
  const std::string words = report::ncu_text(launches, format);
  if (log) {
    write_file(*log, words);
  } else {
    options.log_file == "stderr" ? say(words) : print(words);
  }
  return session.status();
}

int ncu(const NcuOptions& options) {
  if (options.prints_version) {
    print("ncu of warpglass " WARPGLASS_VERSION ", whose times are predicted\n");
  } else if (options.lists_metrics) {
    for (const auto& [name, unit] : records::metric_units()) print(text("{:<80} {}\n", name, unit));
  } else {
    return profile_as_ncu(options);
  }
  return 0;
}

const bool kHasNcu =
    add_command("ncu", "Profile with the options and output of Nsight Compute's command", declare_ncu_options, ncu);

}  // namespace
}  // namespace wg::cli
