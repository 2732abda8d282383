#include "command/cli/command.h"

#include <CLI/CLI.hpp>

#include "records/settings.h"
#include "support/diagnostic.h"

namespace wg::cli {
namespace {

using Takes = Parameter::Takes;

std::map<std::string, Command>& registered() {
  static std::map<std::string, Command> by_name;
  return by_name;
}

}  // namespace

Options::Options(CLI::App& app) : app_(app) { note("-h,--help", "Print the options and examples", Takes::kNothing); }

Parameter& Options::note(const std::string& name, const std::string& help, Takes takes) {
  return parameters_.emplace_back(name, help, takes);
}

void Options::value(const std::string& name, std::optional<std::string>& target, const std::string& help) {
  app_.add_option(name, target, help);
  note(name, help, Takes::kText);
}

void Options::value(const std::string& name, std::vector<std::string>& target, const std::string& help) {
  // An option takes one word each time, or it would swallow the positional arguments.
  app_.add_option(name, target, help)->allow_extra_args(!name.starts_with('-'));
  note(name, help, Takes::kText);
}

void Options::value(const std::string& name, std::optional<u64>& target, const std::string& help) {
  app_.add_option(name, target, help);
  note(name, help, Takes::kNumber);
}

void Options::value(const std::string& name, std::optional<double>& target, const std::string& help) {
  app_.add_option(name, target, help);
  note(name, help, Takes::kNumber);
}

void Options::choice(const std::string& name, std::string& target, const std::vector<std::string>& choices,
                     const std::string& help) {
  app_.add_option(name, target, help)->check(CLI::IsMember(choices));
  note(name, help, Takes::kChoice).choices = choices;
}

void Options::flag(const std::string& name, bool& target, const std::string& help) {
  app_.add_flag(name, target, help);
  note(name, help, Takes::kNothing);
}

void Options::refuse(const std::string& name, const std::string& cause, const std::string& remedy) {
  const Diagnostic refusal{text("{} does not take {}", app_.get_name(), name), cause, remedy};
  app_.add_flag_callback(name, [refusal] { throw BadInput(refusal); })->group("");
}

void Options::internal(const std::string& name, std::optional<std::string>& target) {
  app_.add_option(name, target)->group("");
}

void Options::internal(const std::string& name, bool& target) { app_.add_flag(name, target)->group(""); }

void Options::settings(inject::Settings& target) {
  gpus("--gpu", target.machine.gpu, "A GPU or a profile file; by default, one that the program has native code for");
  gpus("--devices", target.machine.devices, "How many of that GPU there are, or a list, as h100,t4");
  value("--driver", target.machine.driver, "The driver to stand in for, as 550 or 12.4; by default, the newest");
  const Parameter& threads =
      note("--threads", "Host threads for each GPU; by default, one for each core", Takes::kNumber);
  app_.add_option(threads.names, target.threads, threads.help)->check(CLI::Range(1U, records::kMostThreads));
  value("--seed", target.seed, "Decides what fresh device memory holds");
  Parameter& autotune =
      note("--autotune",
           "For Python's autotuners: predict from samples (the default), run candidates whole, or take the first",
           Takes::kChoice);
  autotune.choices = {"predict", "whole", "first"};
  app_.add_option(autotune.names, target.autotune, autotune.help)->check(CLI::IsMember(autotune.choices));
}

void Options::footer(const std::string& words) {
  footer_ = words;
  app_.footer(footer_ + (footer_.empty() || examples_.empty() ? "" : "\n\n") + examples_);
}

void Options::example(const std::string& line, const std::string& purpose) {
  examples_ += text("{}\n  # {}\n  {}", examples_.empty() ? "Examples:" : "", purpose, line);
  footer(footer_);
}

const Parameter* Options::find(std::string_view name) const {
  const auto found = std::ranges::find_if(parameters_, [&](const Parameter& parameter) {
    return std::ranges::count(split(parameter.names, ','), name) != 0;
  });
  return found == parameters_.end() ? nullptr : &*found;
}

size_t Options::end_of_options(const std::vector<std::string>& arguments) const {
  size_t at = 1;
  while (at < arguments.size() && arguments[at].starts_with('-') && arguments[at] != "--") {
    const Parameter* option = find(arguments[at]);
    at += option != nullptr && option->takes != Takes::kNothing ? 2 : 1;
  }
  return std::min(at, arguments.size());
}

// CLI11 would go on reading options after the program's name.
void Options::take_program(std::vector<std::string>& arguments) const {
  if (program_ == nullptr) return;
  // gdb writes these with one dash.
  for (size_t at = end_of_options(arguments), index = 1; index < at && find("--ex") != nullptr; ++index) {
    if (arguments[index] != "-ex" && arguments[index] != "-batch") continue;
    arguments[index].insert(0, "-");
    at = end_of_options(arguments);
  }
  const size_t at = end_of_options(arguments);
  const size_t first = at < arguments.size() && arguments[at] == "--" ? at + 1 : at;
  program_->assign(arguments.begin() + static_cast<ptrdiff_t>(first), arguments.end());
  arguments.resize(at);
}

bool add_command(Command command) {
  const std::string name = command.name;
  return registered().emplace(name, std::move(command)).second;
}

const std::map<std::string, Command>& commands() { return registered(); }

void inspect(const Command& command, const std::function<void(const Options&)>& visit) {
  CLI::App app;
  Options options(app);
  command.declare(options);
  visit(options);
}

int dispatch(std::vector<std::string> arguments) {
  CLI::App app("warpglass runs CUDA programs on a simulated NVIDIA GPU.", "warpglass");
  app.set_version_flag("--version", "warpglass " WARPGLASS_VERSION);
  app.require_subcommand(0, 1);
  for (const auto& [name, command] : commands()) {
    Options options(*app.add_subcommand(name, command.summary));
    command.declare(options);
    if (!arguments.empty() && arguments.front() == name) options.take_program(arguments);
  }
  app.footer("Each command's --help has examples. To begin: warpglass run ./app");
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw BadInput({"bad usage", error.what(), "see warpglass --help, or warpglass COMMAND --help"});
  }
  if (app.get_subcommands().empty()) throw BadInput({"bad usage", "no command was given", "see warpglass --help"});
  return commands().at(app.get_subcommands().front()->get_name()).execute();
}

}  // namespace wg::cli
