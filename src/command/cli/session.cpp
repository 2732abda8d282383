#include "command/cli/session.h"

#include <algorithm>

#include "command/report/document.h"
#include "in_program/inject/cuda_home.h"
#include "records/frames.h"
#include "records/settings.h"
#include "records/stand_ins.h"
#include "support/current_work.h"
#include "support/process.h"

namespace wg::cli {
namespace {

constexpr double kLongestTimeout = 10'000'000;

// Builds for the chosen GPUs, with the features of their architectures alone.
Path compile(const std::string& source, const gpus::Machine& machine, const std::vector<std::string>& flags,
             const Path& folder) {
  const MappedFile readable(source.c_str());
  const Path program = folder / Path(source).stem();
  const Path nvcc = inject::linking_compiler();
  std::vector<std::string> command{nvcc, "-O2", "-lineinfo", std::filesystem::absolute(source), "-o", program};
  // The loader knows nothing of a toolkit that is made of packages. NVRTC opens a second library, which only the older
  // kind of path lets it find.
  if (const std::optional<Path> home = inject::assembled_cuda_home())
    command.insert(command.end(), {"-Xlinker", "--disable-new-dtags,-rpath", "-Xlinker", *home / "lib64"});
  const auto names_target = [](const std::string& flag) {
    return flag.find("arch") != std::string::npos && flag.starts_with('-');
  };
  for (const gpus::Card& card : machine.cards) {
    const std::string target =
        text("-gencode=arch=compute_{0}{1},code=sm_{0}{1}", card.gpu.sm, card.gpu.sm >= 90 ? "a" : "");
    if (std::ranges::none_of(flags, names_target) && std::ranges::count(command, target) == 0)
      command.push_back(target);
  }
  // nvcc warns if it is given both.
  if (std::ranges::count(flags, "-G") != 0) std::erase(command, "-lineinfo");
  command.insert(command.end(), flags.begin(), flags.end());
  describe_work("compiling " + source);
  const ToolResult result = run_tool(command);
  say(printable(result.output + result.errors));
  if (!result.succeeded)
    throw BadInput({text("cannot compile {}", source), "nvcc reported the errors above",
                    "correct them, or pass flags with --nvcc"});
  return program;
}

// A process that finds no GPU says so itself. It cannot know that some are missing, and may ask only NVML.
void mention_hidden_gpus(analysis::RunOutcome& outcome, const gpus::MachineChoices& choices) {
  constexpr const char* kVariable = "CUDA_VISIBLE_DEVICES";
  const char* setting = std::getenv(kVariable);
  const auto is_about_it = [&](const records::Record& record) { return record.diagnostic.what.starts_with(kVariable); };
  if (setting == nullptr || std::ranges::any_of(outcome.records, is_about_it)) return;
  const gpus::Machine machine = gpus::Machine::from(choices.or_environment());
  const size_t all = machine.cards.size(),
               visible = machine.visible(setting).value_or(std::vector<gpus::Card>{}).size();
  if (visible == all) return;
  const Diagnostic notice{text("{} hides {} of {}", kVariable, all - visible, counted(all, "simulated GPU")),
                          text("it was '{}' when warpglass started", setting),
                          "unset it, if it is meant for this machine's own GPUs"};
  outcome.records.push_back({records::Record::Kind::kNotice, notice});
  say(render(notice));
}

// No two processes' files have one name, and blobs of one name are equal.
void keep_frames(const Path& spool, const Path& folder) {
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(spool, error)) {
    const Path& file = entry.path();
    if (file.extension() == records::kFramesExtension || file.extension() == ".blob")
      std::filesystem::copy_file(file, folder / file.filename(), std::filesystem::copy_options::skip_existing);
  }
}

// A command that runs inside another has a spool of its own, so the outer one sees nothing of its processes.
void report_to_enclosing_command(const Path& spool, std::string_view name) {
  if (!environment(records::kSpoolVariable)) return;
  if (std::ranges::count(records::read_spool(spool), records::Record::Kind::kLaunch, &records::Record::kind) == 0)
    return;
  const std::string outer = joined(
      records::InstrumentSettings::decode(environment(records::kInstrumentVariable).value_or("")).instruments, " and ");
  records::note_launch();
  if (outer.empty() || (name == "check" && outer.starts_with("check"))) return;
  records::append(records::Record::Kind::kEscape,
                  {text("kernels ran under an inner warpglass {}", name), text("the outer {} cannot see them", outer),
                   "leave out the inner command, or add --allow escape to the outer one"});
}

}  // namespace

void declare_program(Options& options, std::string_view name, ProgramOptions& chosen) {
  options.settings(chosen.settings);
  options.value("--nvcc", chosen.nvcc_flags, "A flag for compiling a .cu file, as --nvcc=-DSIZE=4; may be repeated");
  options.value("--timeout", chosen.timeout, "End the program after so many seconds, and say where its warps stood");
  options.value("--allow", chosen.allowed,
                "Flaws of the run to accept, of fault,refusal,no-gpu,no-launch,escape,orphan; may be repeated");
  options.internal("--hand-over", chosen.hands_over);
  options.internal("--keep-counts", chosen.counts_folder);
  options.program(chosen.command);
  options.footer(text("The program and its arguments come last: warpglass {} [OPTIONS] PROGRAM [ARGUMENTS]", name));
}

Session::Session(std::string_view name, const ProgramOptions& options)
    : name_(name),
      machine_(options.settings.machine),
      counts_folder_(options.counts_folder),
      request_{.command = options.command,
               .as_given = options.command,
               .spool = scratch_.path() / "spool",
               .timeout = options.timeout,
               .allowed = analysis::parse_allowed(options.allowed),

               .hands_over = options.hands_over} {
  if (options.command.empty())
    throw BadInput({"bad usage", text("{} was given no program", name),
                    text("name one after the options: warpglass {} ./app", name)});
  if (options.timeout && !(*options.timeout > 0 && *options.timeout <= kLongestTimeout))
    throw BadInput({"bad usage", text("--timeout is a number of seconds, above 0 and up to {}", kLongestTimeout),
                    "write --timeout 60"});
  request_.variables = inject::simulation_environment(options.settings, spool());
  records::create_spool(spool());
  const std::string& program = options.command.front();
  if (program.ends_with(".cu")) {
    std::filesystem::create_directory(scratch_.path() / "program");
    request_.command.front() = compile(program, gpus::Machine::from(options.settings.machine.or_environment()),
                                       options.nvcc_flags, scratch_.path() / "program");
  } else if (!options.nvcc_flags.empty()) {
    throw BadInput({"bad usage", text("--nvcc is for a .cu file, and {} is none", program), "leave it out"});
  }
}

void Session::run(records::InstrumentSettings instruments, const std::map<std::string, std::string>& variables) {
  if (counts_folder_) instruments.instruments.emplace_back("coverage");
  if (instruments.has("coverage")) instruments.sm = gpus::Machine::from(machine_.or_environment()).cards.front().gpu.sm;
  // A command that runs inside another does not inherit its instrument. An empty variable counts as unset.
  if (environment(records::kInstrumentVariable)) request_.variables[records::kInstrumentVariable] = "";
  if (!instruments.instruments.empty()) request_.variables[records::kInstrumentVariable] = instruments.encode();
  for (const auto& [name, value] : variables) request_.variables[name] = value;
  outcome_ = run_watched(request_);
  if (counts_folder_) keep_frames(spool(), *counts_folder_);
  mention_hidden_gpus(outcome_, machine_);
  report_to_enclosing_command(spool(), name_);
  if (const std::vector<std::string> names = records::read_stand_ins(spool()); !names.empty()) {
    outcome_.records.insert(records().begin(), {records::Record::Kind::kStandIn, records::stand_in_label(names)});
    say(text("warpglass: {}\n", records().front().diagnostic.what));
  }
}

}  // namespace wg::cli
