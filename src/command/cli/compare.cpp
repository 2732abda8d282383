#include <cmath>

#include "command/cli/compared_program.h"
#include "command/cli/operands.h"
#include "command/cli/timed_command.h"
#include "command/report/compare_report.h"
#include "records/settings.h"

namespace wg::cli {
namespace {

using compare::Both;
using compare::kSides;

constexpr u64 kMostRounds = 1000;

struct CompareOptions : TimedOptions {
  Both<Words> nvcc_flags;
  std::optional<std::string> gpu_b, markdown;
  Words pairs, types;
  compare::Tolerance tolerance;
  std::optional<u64> width, rounds;
  bool skips_why = false, every_launch = false, any_order = false;
};

void declare_compare_options(Options& options, CompareOptions& chosen) {
  declare_timed(options, "compare", chosen);
  options.value("--markdown", chosen.markdown, "Also write it as Markdown, for a pull request");
  options.value("--nvcc-a", chosen.nvcc_flags[0],
                "Flags for compiling A alone, as --nvcc-a=-fmad=false; may be repeated");
  options.value("--nvcc-b", chosen.nvcc_flags[1], "Flags for compiling B alone");
  options.gpus("--gpu-b", chosen.gpu_b, "Another GPU for B");
  declare_selection(options, chosen);
  options.value("--launch-count", chosen.launch_count, "Compare at most so many launches, in each process");
  options.flag("--every-launch", chosen.every_launch, "Also judge what launches write and the host never fetches");
  options.flag("--any-order", chosen.any_order,
               "Accept the same results in another order, or at other places of the host");
  options.value("--pair", chosen.pairs, "Kernels whose names differ, as NAME_IN_A=NAME_IN_B; may be repeated");
  options.value("--type", chosen.types, "The elements of a buffer, as f32, 2=f32 or KERNEL:2=f32; may be repeated");
  options.value("--atol", chosen.tolerance.absolute, "Accept a difference up to this");
  options.value("--rtol", chosen.tolerance.relative, "Accept a difference up to this share of the larger value");
  options.value("--ulps", chosen.tolerance.ulps, "Accept a difference of so many units in the last place");
  options.value("--width", chosen.width, "The elements in a row of the picture");
  options.flag("--no-why", chosen.skips_why, "Do not run the programs again to find the cause");
  options.value("--rounds", chosen.rounds,
                text("With --gpu native, how many rounds to time; by default, {}", compare::kLeastRounds));
  options.footer("The programs follow the options.");
  options.example("warpglass compare ./a ./b 1024", "Two builds, which both get the arguments");
  options.example("warpglass compare './a 1024' 'python b.py'", "Two commands; ./a 1024 -- python b.py says the same");
  options.example("warpglass compare --nvcc-b=-fmad=false app.cu", "One file, two sets of flags");
  options.example("warpglass compare --gpu t4 --gpu-b h100 --ulps 2 ./app",
                  "One build on two GPUs, to within two units in the last place");
}

void require(bool holds, const std::string& otherwise, const std::string& remedy) {
  if (!holds) throw BadInput({"bad usage", otherwise, remedy});
}

void check_usage(const CompareOptions& options, bool is_native) {
  for (const std::optional<double>& limit : {options.tolerance.absolute, options.tolerance.relative})
    require(!limit || (std::isfinite(*limit) && *limit >= 0), "a tolerance is a number from 0 up", "write --rtol 1e-6");
  require(options.width != 0 && options.launch_count != 0, "--width and --launch-count cannot be 0", "give 1 or more");
  require(!options.gpu_b || !(is_native || lower_case(*options.gpu_b) == "native"),
          "a real card cannot be compared with another GPU", "leave out --gpu-b, or name two simulated GPUs");
  require(!(is_native && options.cold), "--cold is for a simulated GPU", "leave it out with --gpu native");
  require(!options.rounds || (is_native && *options.rounds >= compare::kLeastRounds && *options.rounds <= kMostRounds),
          text("--rounds needs --gpu native, and a number from {} to {}", compare::kLeastRounds, kMostRounds),
          "write --gpu native --rounds 20");
}

compare::Request request_of(const CompareOptions& options, const Path& store) {
  compare::Request request{.store = store,
                           .tolerance = options.tolerance,
                           .width = options.width,
                           .is_filtered = options.filters(),
                           .judges_every_launch = options.every_launch,
                           .accepts_any_order = options.any_order};
  const analysis::FlawKinds allowed = analysis::parse_allowed(options.program.allowed);
  request.allows_faults = allowed.contains(analysis::Flaw::Kind::kFault);
  request.allows_no_launch = allowed.contains(analysis::Flaw::Kind::kNoLaunch);
  for (const std::string& pair : options.pairs) {
    const std::vector<std::string_view> names = split(pair, '=');
    require(names.size() == 2, text("--pair {} does not name two kernels", pair), "write --pair NAME_IN_A=NAME_IN_B");
    request.renamed.push_back({std::string(names[0]), std::string(names[1])});
  }
  for (const std::string& type : options.types) request.types.push_back(compare::TypeChoice::parse(type));
  return request;
}

Both<ProgramOptions> programs_of(const CompareOptions& options) {
  const bool varies = options.gpu_b || !options.nvcc_flags[0].empty() || !options.nvcc_flags[1].empty();
  const Both<Words> commands = two_commands(options.program.command, varies);
  const auto is_source = [&](size_t side) { return commands[side].front().ends_with(".cu"); };
  Both<ProgramOptions> programs{options.program, options.program};
  for (const size_t side : kSides) {
    programs[side].command = commands[side];
    if (!is_source(side) && is_source(1 - side)) programs[side].nvcc_flags.clear();
    for (const std::string& flags : options.nvcc_flags[side])
      std::ranges::copy(split_command(flags), std::back_inserter(programs[side].nvcc_flags));
    TimedOptions own = options;
    own.program = programs[side];
    check_outputs(own, {options.markdown});
  }
  if (options.gpu_b) programs[1].settings.machine.gpu = options.gpu_b;
  return programs;
}

records::InstrumentSettings settings_of(const CompareOptions& options, const compare::Request& request) {
  Words kernels = options.kernels;
  for (const Both<std::string>& names : request.renamed) {
    if (!kernels.empty()) kernels.insert(kernels.end(), names.begin(), names.end());
  }
  return {.instruments = {"compare"},
          .cold = options.cold,
          .selection = {kernels, options.launch_skip, options.launch_count},
          .store = request.store};
}

class CardBench final : public compare::Bench {
 public:
  void warm_up() override { card.warm_up(); }
  void observe(records::Conditions& conditions) override { card.observe(conditions); }

  native::Card card;
};

int compare_and_report(const CompareOptions& options, const Both<ProgramOptions>& programs, bool is_native) {
  const ScratchFolder store;
  const compare::Request request = request_of(options, store.path());
  const std::unique_ptr<CardBench> bench = is_native ? std::make_unique<CardBench>() : nullptr;
  const native::Card* card = is_native ? &bench->card : nullptr;
  ComparedProgram a("A", programs[0], settings_of(options, request), card),
      b("B", programs[1], settings_of(options, request), card);
  const compare::Comparison comparison = compare::compare_programs(
      {&a, &b}, request, !options.skips_why, bench.get(), low_word(options.rounds.value_or(compare::kLeastRounds)));
  write_reports(options, [&](bool for_page) { return report::compare_json(comparison, for_page); });
  if (options.markdown) write_file(*options.markdown, report::compare_text(comparison, report::Format::kMarkdown));
  say(report::compare_text(comparison, report::Format::kText));
  return comparison.exit_status();
}

int compare_builds(const CompareOptions& options) {
  const bool is_native = wants_native(options.program.settings);
  check_usage(options, is_native);
  const Both<ProgramOptions> programs = programs_of(options);
  try {
    return compare_and_report(options, programs, is_native);
  } catch (const Failure& failure) {
    // A report that an earlier run left must not go on saying "identical".
    write_reports(options, [&](bool for_page) { return report::compare_error_json(failure.diagnostic(), for_page); });
    if (options.markdown) write_file(*options.markdown, report::compare_error_markdown(failure.diagnostic()));
    throw;
  }
}

const bool kHasCompare = add_command("compare", "Do two builds compute the same bits, and which is faster?",
                                     declare_compare_options, compare_builds);

}  // namespace
}  // namespace wg::cli
