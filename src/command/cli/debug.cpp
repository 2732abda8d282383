#include "command/cli/progress.h"
#include "command/cli/session.h"
#include "command/debugger/console/terminal.h"
#include "command/debugger/dap/adapter.h"
#include "records/settings.h"

namespace wg::cli {
namespace {

constexpr u64 kUsualHistoryMib = 256, kLongestHistoryMib = u64{1} << 24;

struct DebugOptions {
  ProgramOptions program;
  debugger::Script script;
  std::optional<u64> history_mib;
  bool checks = false, finds_nan = false, speaks_dap = false, unused = false;
};

void declare_debug_options(Options& options, DebugOptions& chosen) {
  declare_program(options, "debug", chosen.program);
  options.value("--ex,--eval-command", chosen.script.commands,
                "A command to execute first; may be repeated, and written -ex");
  options.value("-x,--command", chosen.script.files, "A file of commands to execute before those");
  options.flag("--batch", chosen.script.is_all, "End after those commands");
  options.flag("--check", chosen.checks, "Also stop at the findings of check");
  options.flag("--nan", chosen.finds_nan, "Also stop where a NaN was made, as check --nan finds it");
  options.value("--history", chosen.history_mib,
                text("MiB of the past to keep for going back and for why; by default, {}", kUsualHistoryMib));
  options.flag("--dap", chosen.speaks_dap,
               "Speak the Debug Adapter Protocol on standard input and output, for an editor");
  options.flag("-q,--quiet,--args", chosen.unused, "As in gdb; they change nothing here");
  options.refuse("--skip-repeats", "a reused launch executes nothing to stop at", "leave it out");
  options.example("warpglass debug ./app", "At a terminal; help lists the commands");
  options.example("warpglass debug --nvcc=-G app.cu", "Compile with variables by name");
  options.example("warpglass debug --batch -ex 'catch end scale' -ex run -ex 'why y[5]' ./app",
                  "Where did this result come from?");
}

// In the runner's process. One thread makes each run like the last.
int run_debugged(const DebugOptions& options, ProgramOptions program, const std::string& socket) {
  program.settings.threads = program.settings.threads.value_or(1);
  records::InstrumentSettings instruments{.debugger = socket,
                                          .history_bytes = options.history_mib.value_or(kUsualHistoryMib) * kMiB};
  if (options.checks) instruments.instruments.emplace_back("check");
  if (options.finds_nan) instruments.instruments.emplace_back("nan");
  instruments.instruments.emplace_back("debug");
  try {
    Session session("debug", program);
    session.run(instruments, {{records::kScheduleVariable, ""}, {records::kSkipRepeatsVariable, ""}});
    return session.status();
  } catch (const BadInput& error) {
    say(render(error.diagnostic()));
    return BadInput::kExitStatus;
  } catch (const Failure& failure) {
    say(render(failure.diagnostic()));
    return Stop::kExitStatus;
  }
}

// A .cu file is compiled once, and the setup keeps the result.
debugger::Setup prepare(DebugOptions options) {
  ProgramOptions& program = options.program;
  if (!program.command.empty() && program.command.front().ends_with(".cu")) program.nvcc_flags.emplace_back("-g");
  const auto built = std::make_shared<Session>("debug", program);
  if (built->program().has_parent_path() && !exists(built->program()))
    throw BadInput({text("cannot run {}", built->program().string()), "there is no such file", "check the path"});
  program.command.front() = built->program();
  program.nvcc_flags.clear();
  const auto run = [built, options](const std::string& socket,
                                    const std::optional<std::vector<std::string>>& arguments) {
    ProgramOptions chosen = options.program;
    if (arguments) {
      chosen.command.resize(1);
      chosen.command.insert(chosen.command.end(), arguments->begin(), arguments->end());
    }
    return run_debugged(options, std::move(chosen), socket);
  };
  return {built->program(), run};
}

int debug(const DebugOptions& options) {
  if (options.history_mib > kLongestHistoryMib)
    throw BadInput({"bad usage", "--history is too large", "give it in MiB"});
  if (options.program.timeout)
    throw BadInput(
        {"bad usage", "debug does not take --timeout, as a stop would use it up", "press Ctrl-C to stop a kernel"});
  std::optional<debugger::Setup> setup;
  if (!options.speaks_dap) setup = prepare(options);
  const OwnProgress::Pause pause;
  if (setup) return debugger::debug_at_terminal(std::move(*setup), options.script);
  return debugger::debug_in_editor([&](const debugger::LaunchRequest& request) {
    DebugOptions chosen = options;
    if (!request.command.empty()) chosen.program.command = request.command;
    if (request.gpu) chosen.program.settings.machine.gpu = request.gpu;
    chosen.program.nvcc_flags.insert(chosen.program.nvcc_flags.end(), request.nvcc_flags.begin(),
                                     request.nvcc_flags.end());
    chosen.checks = chosen.checks || request.checks;
    chosen.finds_nan = chosen.finds_nan || request.finds_nan;
    return prepare(std::move(chosen));
  });
}

const bool kHasDebug =
    add_command("debug", "Stop a kernel, step it forwards and backwards, and ask where a value came from",
                declare_debug_options, debug);

}  // namespace
}  // namespace wg::cli
