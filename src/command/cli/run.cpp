#include "command/cli/output_file.h"
#include "command/cli/session.h"
#include "command/report/run_report.h"
#include "records/settings.h"

namespace wg::cli {
namespace {

struct RunOptions {
  ProgramOptions program;
  std::optional<std::string> json;
  std::optional<u64> schedule;
  bool skip_repeats = false;
};

void declare_run_options(Options& options, RunOptions& chosen) {
  declare_program(options, "run", chosen.program);
  options.value("--schedule", chosen.schedule,
                "Run warps, blocks and streams in another legal order, which this seed picks");
  options.flag("--skip-repeats", chosen.skip_repeats,
               "Reuse the results and time of a launch that repeats on unchanged inputs");
  options.value("--json", chosen.json, "Also write the messages and exit status to this file");
  options.example("warpglass run --gpu t4 ./app 1024", "A program and its arguments, on a T4");
  options.example("warpglass run --nvcc=-DSIZE=4 saxpy.cu", "Compile a file, then run it");
  options.example("warpglass run --devices 2 ctest --test-dir build", "A test suite, on two GPUs");
  options.example("warpglass run --skip-repeats ./benchmark", "Simulate a timing loop only until it repeats");
}

int run(const RunOptions& options) {
  if (options.skip_repeats && options.schedule)
    throw BadInput(
        {"bad usage", "--schedule runs each launch in a new order, which --skip-repeats would skip", "leave one out"});
  check_outputs(options.program.command, {options.json});
  Session session("run", options.program);
  std::map<std::string, std::string> variables;
  if (options.schedule) variables[records::kScheduleVariable] = std::to_string(*options.schedule);
  if (options.skip_repeats) variables[records::kSkipRepeatsVariable] = "1";
  session.run({}, variables);
  // The program, or a shell around us, may have set the variable too.
  std::optional repeats = records::read_repeat_counts(session.spool());
  if (!options.skip_repeats && repeats == records::RepeatCounts{}) repeats.reset();
  if (repeats) say(report::render_repeats(*repeats));
  if (options.json) write_file(*options.json, report::run_json(session.outcome(), repeats));
  return session.status();
}

const bool kHasRun =
    add_command("run", "Run a program, or a .cu file, and all that it starts", declare_run_options, run);

}  // namespace
}  // namespace wg::cli
