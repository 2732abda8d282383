#include "command/cli/candidates.h"

#include "command/cli/command.h"
#include "machine/gpus/catalog.h"
#include "support/text.h"

namespace wg::cli {
namespace {

using Also = Candidates::Also;
using Takes = Parameter::Takes;

Candidates first_words() {
  Candidates result{.words = {{"--help", "List the commands"}, {"--version", "Print the version"}}};
  for (const auto& [name, command] : commands()) result.words.push_back({name, command.summary});
  return result;
}

Candidates option_names(const Options& options) {
  Candidates result;
  for (const Parameter& parameter : options.parameters()) {
    for (const std::string_view name : split(parameter.names, ',')) {
      if (name.starts_with("--")) result.words.push_back({std::string(name), parameter.help});
    }
  }
  return result;
}

// The value starts at `start` in the word that is being typed.
Candidates values_of(const Parameter& parameter, const std::string& typed, size_t start) {
  Candidates result{parameter.takes == Takes::kText ? Also::kFiles : Also::kNothing};
  for (const std::string& choice : parameter.choices) result.words.push_back({typed.substr(0, start) + choice});
  if (parameter.takes != Takes::kGpus) return result;
  const size_t item = std::max(start, typed.rfind(',') + 1);
  if (typed.find_first_of("./~", item) != std::string::npos) return {Also::kFiles};  // A profile.
  for (const gpus::Gpu& gpu : gpus::built_in()) result.words.push_back({typed.substr(0, item) + gpu.id, gpu.name});
  return result;
}

Candidates later_words(const Options& options, const std::vector<std::string>& line) {
  const std::string& typed = line.back();
  const std::vector<std::string> before(line.begin(), line.end() - 1);
  if (const size_t end = options.end_of_options(before); options.takes_program() && end < before.size())
    return {end + 1 == before.size() && before.back() == "--" ? Also::kPrograms : Also::kFiles};

  const Parameter* previous = before.back().starts_with('-') ? options.find(before.back()) : nullptr;
  if (previous != nullptr && previous->takes != Takes::kNothing) return values_of(*previous, typed, 0);
  if (typed.starts_with('-')) {
    const size_t equals = typed.find('=');
    if (equals == std::string::npos) return option_names(options);
    const Parameter* option = options.find(typed.substr(0, equals));
    return option == nullptr ? Candidates{} : values_of(*option, typed, equals + 1);
  }
  if (options.takes_program()) return {Also::kPrograms};
  const auto positional =
      std::ranges::find_if(options.parameters(), [](const Parameter& one) { return !one.names.starts_with('-'); });
  return positional == options.parameters().end() ? option_names(options) : values_of(*positional, typed, 0);
}

}  // namespace

Candidates candidates_for(const std::vector<std::string>& line) {
  Candidates result;
  if (line.size() == 1) {
    result = first_words();
  } else if (const auto command = commands().find(line.front()); command != commands().end()) {
    inspect(command->second, [&](const Options& options) { result = later_words(options, line); });
  }
  std::erase_if(result.words, [&](const Candidates::Word& one) { return !one.word.starts_with(line.back()); });
  return result;
}

}  // namespace wg::cli
