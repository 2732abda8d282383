// A shell's script only passes the line to `warpglass completion --line`, so it never goes out of date. The answer is
// "files", "programs" or "words", and then a word and its description on each line, with a tab between.
#include <unistd.h>

#include "command/cli/candidates.h"
#include "command/cli/command.h"
#include "support/diagnostic.h"

namespace wg::cli {
namespace {

// bash splits COMP_WORDS at `=` and `:`, and replaces only what follows them.
constexpr std::string_view kBash = R"sh(_warpglass() {
  local line=${COMP_LINE:0:COMP_POINT} words also word
  read -a words <<<"$line"
  [[ $line != *[^\\][[:space:]] ]] || words+=("")
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  {
    read -r also
    while IFS=$'\t' read -r word _; do COMPREPLY+=("${word#"$kept"}"); done
  } < <("${1/#\~/$HOME}" completion "${words[@]/#/--line=:}" 2>/dev/null)
  if [[ $also == programs && -n $2 && $2 != */* ]]; then
    mapfile -t COMPREPLY < <(compgen -c -f -- "$2")
    compopt -o filenames 2>/dev/null
  elif [[ $also == files || $also == programs ]]; then
    compopt -o default 2>/dev/null
  fi
  return 0
}
complete -F _warpglass warpglass
)sh";

constexpr std::string_view kZsh = R"sh(#compdef warpglass
_warpglass() {
  local -a line answer offers
  line=("${(@Q)words[1,CURRENT]}")
  answer=("${(@f)$(${~line[1]} completion "${(@)line/#/--line=:}" 2>/dev/null)}")
  offers=(${${${answer[2,-1]//:/\\:}%$'\t'}/$'\t'/:})
  case $answer[1] in
    programs) _alternative 'files:file:_files' 'commands:command:_command_names -e' ;;
    files) compset -P '--*='; _files ;;
    *) _describe warpglass offers ;;
  esac
}
if [[ $funcstack[1] == _warpglass ]]; then _warpglass "$@"; else compdef _warpglass warpglass; fi
)sh";

constexpr std::string_view kFish = R"sh(function __warpglass_complete
    set -l typed (commandline -ct)
    set -l line (commandline -opc) "$typed"
    set -l answer ($line[1] completion --line=:$line 2>/dev/null)
    set -q answer[2]; and printf '%s\n' $answer[2..-1]
    contains -- "$answer[1]" files programs; and complete -C "__warpglass_file $typed"
    test "$answer[1]" = programs -a -n "$typed"; and complete -C "$typed"
end
complete -c warpglass -f -a '(__warpglass_complete)'
)sh";

struct CompletionOptions {
  std::string shell;
  std::vector<std::string> line;
};

void declare_completion_options(Options& options, CompletionOptions& chosen) {
  options.choice("shell", chosen.shell, {"bash", "zsh", "fish"}, "The shell to print a script for");
  options.value("--line", chosen.line,
                "For the scripts: each word so far, after a colon. Prints what may complete the last");
  options.example("source <(warpglass completion bash)", "In ~/.bashrc; the same with zsh in ~/.zshrc, after compinit");
  options.example("warpglass completion fish", "Pipe this to source in ~/.config/fish/config.fish");
}

// The colon lets a word be empty.
std::string answer(const std::vector<std::string>& marked) {
  std::vector<std::string> line;
  for (const std::string& word : marked | std::views::drop(1))
    line.push_back(word.substr(word.starts_with(':') ? 1 : 0));
  if (line.empty()) line.emplace_back();
  const Candidates candidates = candidates_for(line);
  std::string lines = candidates.also == Candidates::Also::kFiles      ? "files\n"
                      : candidates.also == Candidates::Also::kPrograms ? "programs\n"
                                                                       : "words\n";
  for (const auto& [word, description] : candidates.words) lines += text("{}\t{}\n", word, description);
  return lines;
}

int complete(const CompletionOptions& options) {
  if (options.shell.empty() && options.line.empty())
    throw BadInput({"bad usage", "no shell was given", "name bash, zsh or fish"});
  const std::string_view script = options.shell == "bash" ? kBash : options.shell == "zsh" ? kZsh : kFish;
  if (!write_all(STDOUT_FILENO, options.line.empty() ? std::string(script) : answer(options.line)))
    throw Stop({"cannot write the script", system_error_text(), "check where the output goes"});
  return 0;
}

const bool kHasCompletion =
    add_command("completion", "Print a script that completes commands, options and GPUs in a shell",
                declare_completion_options, complete);

}  // namespace
}  // namespace wg::cli
