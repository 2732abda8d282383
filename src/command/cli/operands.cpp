#include "command/cli/operands.h"

#include <algorithm>
#include <utility>

#include "support/diagnostic.h"
#include "support/process.h"

namespace wg::cli {
namespace {

bool is_file(const std::string& word) {
  std::error_code error;
  return std::filesystem::is_regular_file(word, error);
}

bool is_program(const std::string& word) {
  if (is_file(word)) return word.ends_with(".cu") || is_executable(word);
  const std::string path = environment("PATH").value_or("");
  return word.find('/') == std::string::npos && std::ranges::any_of(split(path, ':'), [&](std::string_view folder) {
           const std::string candidate = Path(folder) / word;
           return is_file(candidate) && is_executable(candidate);
         });
}

// A file whose name holds a space is still one word.
Words command_for_operand(const std::string& operand, Words::const_iterator first, Words::const_iterator last) {
  Words command = is_file(operand) ? Words{operand} : split_command(operand);
  if (command.empty())
    throw BadInput({"bad usage", "one of the two programs is empty", "write warpglass compare ./a ./b"});
  command.insert(command.end(), first != last && *first == "--" ? first + 1 : first, last);
  return command;
}

}  // namespace

Words split_command(const std::string& line) {
  Words words;
  bool is_open = false;
  char quote = 0;
  for (size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (quote == 0 && (letter == ' ' || letter == '\t' || letter == '\n')) {
      is_open = false;
      continue;
    }
    if (!is_open) words.emplace_back();
    is_open = true;
    if (quote == 0 ? letter == '"' || letter == '\'' : letter == quote) {
      quote = quote == 0 ? letter : '\0';
    } else {
      const bool escapes = letter == '\\' && at + 1 < line.size() &&
                           (quote == 0 || (quote == '"' && (line[at + 1] == '"' || line[at + 1] == '\\')));
      words.back() += escapes ? line[++at] : letter;
    }
  }
  if (quote != 0)
    throw BadInput({"bad usage", text("a quote is not closed in: {}", line), "close it, or put a backslash before it"});
  return words;
}

std::array<Words, 2> two_commands(const Words& words, bool may_be_one) {
  const auto rest = [&](size_t index) { return words.begin() + static_cast<ptrdiff_t>(index); };
  const auto divider = std::ranges::find(words, "--");
  if (divider != words.begin() && words.end() - divider > 1 && (is_program(divider[1]) || divider == rest(1)) &&
      !(may_be_one && !is_program(divider[1])))
    return {Words(words.begin(), divider), Words(divider + 1, words.end())};

  // An argument such as "sort" is no second program, though PATH has one of that name.
  const auto is_command = [](const std::string& word) {
    return (is_file(word) && is_program(word)) ||
           (word.find(' ') != std::string::npos && is_program(word.substr(0, word.find(' '))));
  };
  const bool has_second = words.size() > 1 && (!may_be_one || is_command(words[1]));
  if (has_second)
    return {command_for_operand(words[0], rest(2), words.end()), command_for_operand(words[1], rest(2), words.end())};
  if (words.empty() || !may_be_one) {
    throw BadInput(
        {"bad usage",
         words.empty() ? "compare was given no program" : "compare was given one program, and nothing to vary",
         "write warpglass compare ./a ./b, or give one with --nvcc-b or --gpu-b"});
  }
  const Words command = command_for_operand(words[0], rest(1), words.end());
  return {command, command};
}

}  // namespace wg::cli
