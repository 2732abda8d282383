#include "cli/session.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <csignal>

#include "inject/cuda_home.h"
#include "records/settings.h"
#include "records/stand_ins.h"
#include "report/run_report.h"
#include "support/process.h"

namespace wg::cli {
namespace {

// Shows a kernel on the terminal once it has run for a second, and takes the line away when it ends.
class Progress {
 public:
  explicit Progress(Path spool)
      : spool_(std::move(spool)), enabled_(isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb") {}

  void update() {
    if (!enabled_) return;
    const std::vector<records::Activity> running = records::read_activities(spool_);
    const auto now = std::chrono::steady_clock::now();
    if (running.empty() || running.front().launch != launch_) {
      launch_ = running.empty() ? 0 : running.front().launch;
      since_ = now;
      return clear();
    }
    const double seconds = std::chrono::duration<double>(now - since_).count();
    if (seconds < 1) return;
    winsize window{};
    const size_t columns = ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 1 ? window.ws_col : 80;
    // The cursor goes back to the start, so the program's next line overwrites this one.
    say(text("\r{}\x1b[K\r", report::render_progress(running.front(), seconds, columns)));
    shown_ = true;
  }

  void clear() {
    if (std::exchange(shown_, false)) say("\x1b[K");
  }

 private:
  Path spool_;
  bool enabled_, shown_ = false;
  u64 launch_ = 0;
  std::chrono::steady_clock::time_point since_;
};

// Builds for the chosen GPUs, with the features of their architectures alone.
Path compile(const std::string& source, const gpus::Machine& machine, const std::vector<std::string>& flags,
             const Path& folder) {
  const MappedFile readable(source.c_str());
  const Path program = folder / Path(source).stem();
  const Path nvcc = inject::linking_compiler();
  std::vector<std::string> command{nvcc, "-O2", "-lineinfo", std::filesystem::absolute(source), "-o", program};
  // The loader knows nothing of a toolkit that is made of packages.
  if (const std::optional<Path> home = inject::assembled_cuda_home())
    command.insert(command.end(), {"-Xlinker", "-rpath", "-Xlinker", *home / "lib64"});
  const auto names_target = [](const std::string& flag) {
    return flag.find("arch") != std::string::npos && flag.starts_with('-');
  };
  for (const gpus::Card& card : machine.cards) {
    const std::string target =
        text("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", card.gpu.sm, card.gpu.sm >= 90 ? "a" : "");
    if (std::ranges::none_of(flags, names_target) && std::ranges::count(command, target) == 0)
      command.push_back(target);
  }
  command.insert(command.end(), flags.begin(), flags.end());
  const ToolResult result = run_tool(command);
  say(printable(result.output + result.errors));
  if (!result.succeeded)
    throw BadInput({text("cannot compile {}", source), "nvcc reported the errors above",
                    "correct them, or pass flags with --nvcc"});
  return program;
}

}  // namespace

void say(std::string_view message) { std::ignore = write_all(STDERR_FILENO, message); }

void declare_program(Options& options, std::string_view name, ProgramOptions& chosen) {
  options.settings(chosen.settings);
  options.value("--nvcc", chosen.nvcc_flags, "A flag for compiling a .cu file, as --nvcc=-DSIZE=4; may be repeated");
  options.program(chosen.command);
  options.footer(text("The program and its arguments come last: warpglass {} [OPTIONS] PROGRAM [ARGUMENTS]", name));
}

Session::Session(std::string_view name, const ProgramOptions& options)
    : spool_(scratch_.path() / "spool"), command_(options.command) {
  if (command_.empty())
    throw BadInput({"bad usage", text("{} was given no program", name),
                    text("name one after the options: warpglass {} ./app", name)});
  variables_ = inject::simulation_environment(options.settings, spool_);
  std::filesystem::create_directory(spool_);
  named_program_ = command_.front();
  if (named_program_.ends_with(".cu")) {
    std::filesystem::create_directory(scratch_.path() / "program");
    command_.front() = compile(named_program_, gpus::Machine::from(options.settings.machine.or_environment()),
                               options.nvcc_flags, scratch_.path() / "program");
  } else if (!options.nvcc_flags.empty()) {
    throw BadInput({"bad usage", text("--nvcc is for a .cu file, and {} is none", named_program_), "leave it out"});
  }
  program_ = command_.front();
}

void Session::run(const std::map<std::string, std::string>& variables) {
  // A command that runs inside another does not inherit its instrument. An empty variable counts as unset.
  for (const char* name : records::kInstrumentVariables) {
    if (environment(name)) variables_[name] = "";
  }
  for (const auto& [name, value] : variables) variables_[name] = value;
  Progress progress(spool_);
  const Ending ending = run_child(command_, variables_, [&] { progress.update(); });
  progress.clear();

  records_ = records::read_spool(spool_);
  say(report::render_records(records_, command_.front()));
  if (const std::vector<std::string> names = records::read_stand_ins(spool_); !names.empty()) {
    records_.insert(records_.begin(), {records::Record::Kind::kStandIn, records::stand_in_label(names)});
    say(text("warpglass: {}\n", records_.front().diagnostic.what));
  }
  if (ending.interrupted) {
    for (const records::Activity& activity : records::read_activities(spool_))
      say(report::render_interruption(activity));
  } else if (ending.signal != 0 && ending.signal != SIGPIPE) {
    say(text("warpglass: {} was ended by a signal: {}\n", printable(named_program_), strsignal(ending.signal)));
  }
  const bool stopped = std::ranges::count(records_, records::Record::Kind::kStop, &records::Record::kind) != 0;
  status_ = stopped ? Stop::kExitStatus : ending.status;
  ran_to_end_ = !stopped && !ending.interrupted && ending.signal == 0;
}

}  // namespace wg::cli
