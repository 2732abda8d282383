#include <unistd.h>

#include "command/cli/command.h"
#include "records/settings.h"
#include "support/diagnostic.h"

namespace wg::cli {
namespace {

// Within single quotes sh takes no escapes, and fish takes two.
std::string quoted(std::string_view value, bool for_fish) {
  std::string result = "'";
  for (const char letter : value) {
    if (letter == '\'' && !for_fish) {
      result += R"('\'')";
    } else {
      result += text("{}{}", for_fish && (letter == '\'' || letter == '\\') ? "\\" : "", letter);
    }
  }
  return result + "'";
}

std::string assignment(const std::string& name, const std::string& value, std::string_view format) {
  if (format == "sh") return text("export {}={}\n", name, quoted(value, false));
  if (format == "fish") return text("set -gx {} {};\n", name, quoted(value, true));
  if (value.find_first_of("\r\n") != std::string::npos) {
    throw BadInput({text("cannot write {} as one line", name), "its value holds a line break",
                    "take the line break out, or use --format sh"});
  }
  return text("{}={}\n", name, value);
}

struct EnvOptions {
  inject::Settings settings;
  std::string format = "sh";
  bool skip_repeats = false;
};

void declare_env_options(Options& options, EnvOptions& chosen) {
  options.settings(chosen.settings);
  options.choice("--format", chosen.format, {"sh", "fish", "plain"},
                 "sh, fish, or plain NAME=value lines for a CI service");
  options.flag("--skip-repeats", chosen.skip_repeats,
               "Reuse the results and time of a launch that repeats on unchanged inputs");
  options.example(R"sh(eval "$(warpglass env --gpu t4)")sh", "Simulate every later command of this shell");
  options.example("warpglass env --format fish", "The same for fish, piped to source");
  options.example("warpglass env --format plain --gpu a100", "Lines to append to the environment file of a CI job");
}

int print_environment(const EnvOptions& options) {
  std::string lines;
  for (const auto& [name, value] : inject::simulation_environment(options.settings, std::nullopt))
    lines += assignment(name, value, options.format);
  if (options.skip_repeats) lines += assignment(records::kSkipRepeatsVariable, "1", options.format);
  if (!write_all(STDOUT_FILENO, lines))
    throw Stop({"cannot write the settings", system_error_text(), "check where the output goes"});
  return 0;
}

const bool kHasEnv = add_command("env", "Print the settings that simulate every later command of a shell",
                                 declare_env_options, print_environment);

}  // namespace
}  // namespace wg::cli
