// Finds and executes commands.
#include "command/debugger/console/console.h"

#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

constexpr unsigned kMostNestedFiles = 16;

std::string_view take_word(std::string_view& line) {
  line = trim(line);
  const auto is_in_word = [](char letter) {
    return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '-' || letter == '_';
  };
  const auto length = static_cast<size_t>(std::ranges::find_if_not(line, is_in_word) - line.begin());
  const std::string_view word = line.substr(0, length);
  line.remove_prefix(length);
  return word;
}

// The words that may come after some that start a command's name.
std::set<std::string> words_after(const std::vector<Command>& commands, const std::string& start,
                                  std::string_view prefix) {
  std::set<std::string> words;
  for (const Command& command : commands) {
    if (!command.name.starts_with(start)) continue;
    const std::string_view rest = command.name.substr(start.size()), word = rest.substr(0, rest.find(' '));
    if (word.starts_with(prefix)) words.emplace(word);
  }
  return words;
}

std::string sentence(std::string words) {
  constexpr auto kOpenings = std::to_array<std::string_view>(
      {"a", "an", "the", "this", "that", "there", "it", "its", "no", "only", "line", "nothing", "block"});
  if (std::ranges::count(kOpenings, words.substr(0, words.find(' '))) != 0)
    words[0] = static_cast<char>(std::toupper(words[0]));
  return words + ".\n";
}

}  // namespace

u64 count_in(std::string_view words, u64 otherwise) {
  const std::optional<u64> count = words.empty() ? otherwise : parse_unsigned(words);
  if (!count) throw Refusal(text("a whole number is needed, and \"{}\" is none", words));
  return *count;
}

char letter_in(std::string_view format) {
  if (format.size() > 1 || format.find_first_not_of("xduotcf") != std::string_view::npos)
    throw Refusal(text("there is no format /{}; there are x, d, u, o, t, c and f", format));
  return format.empty() ? '\0' : format[0];
}

Console::Console(Debugger& session, Say say) : debugger(session), say_(std::move(say)) {
  for (const auto group : {running_commands, point_commands, value_commands, place_commands, thread_commands})
    std::ranges::move(group(), std::back_inserter(commands_));
  commands_.push_back({"source", "", "FILE", "Execute the commands in a file",
                       [](Console& console, const Arguments& given) { console.source(given.words); }});
  commands_.push_back({"help", "h", "[COMMAND]", "List the commands",
                       [](Console& console, const Arguments& given) { console.help(given.words); }});
  commands_.push_back({"quit", "q exit", "", "End the program and the debugger",
                       [](Console& console, const Arguments&) { console.has_quit = true; }});
}

const Command& Console::find(std::string_view& line) const {
  std::string start;
  while (true) {
    std::string_view word = take_word(line);
    if (start.empty() && word == "i") word = "info";
    for (const Command& command : commands_) {
      const bool is_alias = command.name.starts_with(start) &&
                            command.name.find(' ', start.size()) == std::string_view::npos &&
                            std::ranges::count(split(command.aliases, ' '), word) != 0;
      if (is_alias || command.name == start + std::string(word)) return command;
    }
    std::set<std::string> words = words_after(commands_, start, word);
    if (words.contains(std::string(word))) words = {std::string(word)};
    if (words.empty() || (word.empty() && start.empty()))
      throw Refusal(text("there is no command \"{}{}\"; try \"help\"", start, word.empty() ? line : word));
    if (words.size() > 1 || word.empty())
      throw Refusal(text("\"{}\" may be {}{}", trim(start + std::string(word)), start,
                         joined({words.begin(), words.end()}, ", ")));
    start += *words.begin();
    const auto whole = std::ranges::find(commands_, start, &Command::name);
    if (whole != commands_.end()) return *whole;
    start += ' ';
  }
}

const Command* Console::command_in(std::string_view line) const {
  try {
    return &find(line);
  } catch (const Refusal&) {
    return nullptr;
  }
}

void Console::record_commands(u32 point) {
  debugger.breakpoints().find(point)->commands.clear();
  recorded_point_ = point;
}

bool Console::execute(std::string_view line) {
  const std::string whole(trim(line));
  if (whole.empty() || whole.starts_with('#')) return true;
  if (recorded_point_) {
    Point* point = debugger.breakpoints().find(*recorded_point_);
    if (whole == "end") recorded_point_.reset();
    if (whole != "end" && point != nullptr) point->commands.push_back(whole);
    return true;
  }
  bool has_worked = execute_one(whole);
  while (has_worked && !has_quit && !due_.empty()) {
    const std::string next = std::move(due_.front());
    due_.pop_front();
    has_worked = execute_one(next);
  }
  due_.clear();
  return has_worked;
}

bool Console::execute_one(const std::string& whole) {
  to_repeat_.clear();
  try {
    std::string_view rest = whole;
    const Command& command = find(rest);
    Arguments given{.words = trim(rest)};
    if (given.words.starts_with('/') && command.usage.starts_with("[/")) {
      given.words.remove_prefix(1);
      given.format = take_word(given.words);
      given.words = trim(given.words);
    }
    if (command.usage.empty() && !given.words.empty()) throw Refusal(text("{} takes no arguments", command.name));
    command.execute(*this, given);
    if (command.habit == Command::Habit::kRepeats || command.habit == Command::Habit::kMoves)
      to_repeat_ = command.name == "list" ? "list" : whole;
    return true;
  } catch (const Refusal& refusal) {
    say_(sentence(refusal.what()));
  } catch (const Failure& failure) {
    say_(render(failure.diagnostic()));
  }
  return false;
}

void Console::source(const Path& file) {
  if (files_open_ == kMostNestedFiles) throw Refusal("the files of commands source each other without end");
  const std::vector<std::string> lines = debug_info::SourceFiles().lines_of(file);
  if (lines.empty() && !is_regular_file(file)) throw Refusal(text("there is no file \"{}\"", file.string()));
  ++files_open_;
  const auto last = std::ranges::find_if(lines, [&](const std::string& line) { return !execute(line) || has_quit; });
  --files_open_;
  if (last != lines.end() && !has_quit)
    throw Refusal(text("the commands of {} stopped at line {}", file.string(), last - lines.begin() + 1));
}

void Console::help(std::string_view topic) {
  std::string wanted(topic);
  if (!topic.empty() && words_after(commands_, wanted + " ", "").empty()) wanted = find(topic).name;
  for (const Command& command : commands_) {
    if (!wanted.empty() && command.name != wanted && !command.name.starts_with(wanted + " ")) continue;
    const std::string others = command.aliases.empty() ? "" : text(" (also {})", command.aliases);
    print("{:<40} {}{}\n", text("{} {}", command.name, command.usage), command.summary, others);
  }
}

std::vector<std::string> Console::completions(std::string_view line) {
  const size_t start = line.find_last_of(" ()[]+-*/&|!<>=,@") + 1, first_space = line.rfind(' ') + 1;
  std::set<std::string> words =
      words_after(commands_, std::string(line.substr(0, first_space)), line.substr(first_space));
  if (!words.empty() || first_space == 0) return {words.begin(), words.end()};

  const auto offer = [&](const std::string& word) {
    if (word.starts_with(line.substr(start)))
      words.insert(std::string(line.substr(first_space, start - first_space)) + word);
  };
  try {
    std::string_view rest = line;
    if (find(rest).usage.find("LOCATION") != std::string_view::npos && line.find(" if ") == std::string_view::npos) {
      for (Module* module : debugger.program().known_modules()) {
        for (const Module::Function& function : module->functions()) {
          for (const Module::Run& run : module->runs_of(function)) {
            for (const SourceLine& each : run.chain) {
              if (!is_own(each)) continue;
              offer(each.function);
              offer(Path(each.file).filename().string() + ":");
            }
          }
        }
      }
    } else {
      const Context context = debugger.context();
      for (const std::vector<Named>& list : {context.parameters(), context.locals(), context.built_ins()}) {
        for (const Named& named : list) offer(named.name);
      }
    }
  } catch (const Refusal&) {  // There is then nothing to offer.
  }
  return {words.begin(), words.end()};
}

}  // namespace wg::debugger
