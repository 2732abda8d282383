// `compute-sanitizer` on a simulated machine: it turns that tool's options into those of `warpglass check`.
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <span>

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/text.h"

namespace wg::cli {
namespace {

// They shape NVIDIA's report or its instrumentation, or turn on what is always checked here.
constexpr auto kWithoutEffect = std::to_array<std::string_view>({"--check-api-memory-access",
                                                                 "--check-bulk-copy",
                                                                 "--check-device-heap",
                                                                 "--check-exit-code",
                                                                 "--check-tensor-ops",
                                                                 "--check-warpgroup-mma",
                                                                 "--demangle",
                                                                 "--destroy-on-device-error",
                                                                 "--force-synchronization-limit",
                                                                 "--kill",
                                                                 "--launch-timeout",
                                                                 "--max-connections",
                                                                 "--num-callers-device",
                                                                 "--num-callers-host",
                                                                 "--num-cuda-barriers",
                                                                 "--padding",
                                                                 "--prefix",
                                                                 "--print-level",
                                                                 "--racecheck-detect-level",
                                                                 "--racecheck-memcpy-async",
                                                                 "--racecheck-num-workers",
                                                                 "--racecheck-report",
                                                                 "--show-backtrace",
                                                                 "--strip-paths",
                                                                 "--target-processes",
                                                                 "--track-stream-ordered-races"});
constexpr auto kSwitches = std::to_array<std::string_view>(
    {"-q", "--quiet", "--force-blocking-launches", "--print-session-details", "--check-cache-control"});
constexpr auto kFilters = std::to_array<std::string_view>({"--kernel-name", "--kernel-name-exclude", "--kernel-regex",
                                                           "--kernel-regex-exclude", "--launch-count", "-c",
                                                           "--launch-skip", "-s", "--target-processes-filter"});

bool is_among(std::span<const std::string_view> names, std::string_view name) {
  return std::ranges::count(names, name) != 0;
}

std::vector<std::string> check_arguments(std::span<char*> given) {
  // These are its defaults, and the options that check takes as they are.
  std::map<std::string, std::string> kept{{"--tool", "memcheck"},
                                          {"--error-exitcode", "0"},
                                          {"--leak-check", "no"},
                                          {"--print-limit", "100"},
                                          {"--log-file", ""}};
  std::vector<std::string> arguments{"check", "--error-summary"};
  const auto take = [&] { return std::string(std::exchange(given, given.subspan(1)).front()); };
  while (!given.empty() && given.front()[0] == '-') {
    const std::string word = take(), name = word.substr(0, word.find('='));
    if (word == "--") break;
    if (is_among(kSwitches, name)) {
      if (!given.empty() && is_among({{"yes", "no"}}, given.front())) take();
      continue;
    }
    const bool allows = name == "--report-api-errors" || name == "--require-cuda-init";
    if (!kept.contains(name) && !allows && !is_among(kWithoutEffect, name) && !is_among(kFilters, name))
      throw BadInput({"bad usage", text("warpglass's compute-sanitizer does not take {}", name),
                      "leave it out, or see warpglass check --help"});
    if (word == name && given.empty())
      throw BadInput({"bad usage", text("{} has no value", name), "give one after it"});
    const std::string value = word != name ? word.substr(name.size() + 1) : take();
    if (kept.contains(name)) kept[name] = value;
    if (allows && value == "no")
      arguments.push_back(name == "--report-api-errors" ? "--allow=refusal" : "--allow=no-launch");
    if (is_among(kFilters, name))
      std::ignore = write_all(STDERR_FILENO, text("warpglass: {} has no effect, as every launch is checked\n", name));
  }
  for (const auto& [name, value] : kept) {
    if (!value.empty()) arguments.insert(arguments.end(), {name, value});
  }
  arguments.emplace_back("--");
  arguments.insert(arguments.end(), given.begin(), given.end());
  return arguments;
}

int run(std::span<char*> given) {
  if (given.size() == 1 && is_among({{"--version", "-v", "--help", "-h"}}, given.front())) {
    constexpr std::string_view kAbout =
        "compute-sanitizer of warpglass " WARPGLASS_VERSION ", which runs `warpglass check`\n";
    return write_all(STDOUT_FILENO, kAbout) ? 0 : Stop::kExitStatus;
  }
  const std::filesystem::path command =
      std::filesystem::read_symlink("/proc/self/exe").parent_path() / WARPGLASS_COMMAND;
  std::vector<std::string> arguments = check_arguments(given);
  arguments.insert(arguments.begin(), command.lexically_normal());
  std::vector<char*> pointers(arguments.size() + 1);
  std::ranges::transform(arguments, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(pointers.front(), pointers.data());
  throw Stop({text("cannot start {}", arguments.front()), system_error_text(), "install warpglass again"});
}

}  // namespace
}  // namespace wg::cli

int main(int argc, char** argv) {
  try {
    return wg::cli::run({argv + 1, argv + argc});
  } catch (const wg::BadInput& error) {
    std::ignore = wg::write_all(STDERR_FILENO, render(error.diagnostic()));
    return wg::BadInput::kExitStatus;
  } catch (const wg::Stop& error) {
    std::ignore = wg::write_all(STDERR_FILENO, render(error.diagnostic()));
    return wg::Stop::kExitStatus;
  }
}
