// The commands, with cuda-gdb's names and habits.
#pragma once

#include "command/debugger/why/story.h"

namespace wg::debugger {

class Console;

// "print/x a + b" has the format "x" and the words "a + b".
struct Arguments {
  std::string_view format, words;
};

struct Command {
  enum class Habit : u8 {
    kPlain,
    kRepeats,  // At an empty line.
    kMoves,    // It repeats too.
    kStarts,   // Or ends the program.
  };

  std::string_view name;     // It may be several words, each of which may be shortened.
  std::string_view aliases;  // With spaces between.
  std::string_view usage, summary;
  std::function<void(Console&, const Arguments&)> execute;
  Habit habit = Habit::kPlain;
};

// One file each.
std::vector<Command> running_commands();
std::vector<Command> point_commands();
std::vector<Command> value_commands();
std::vector<Command> place_commands();
std::vector<Command> thread_commands();

class Console {
 public:
  Console(Debugger& session, Say say);

  // Returns false, having said why, if the command failed.
  bool execute(std::string_view line);
  // As an empty line does at a terminal.
  bool repeat() { return execute(std::string(to_repeat_)); }
  // Each line of a file, up to the first that fails. Throws Refusal.
  void source(const Path& file);
  // What the last word of a line may be.
  std::vector<std::string> completions(std::string_view line);
  // Null if the line starts with none.
  const Command* command_in(std::string_view line) const;

  // ---- For commands.
  template <class... Values>
  void print(fmt::format_string<const Values&...> pattern, const Values&... values) {
    say_(text(pattern, values...));
  }
  // Says where a move has led.
  void report(bool shows_instruction = false);
  void report_focus();
  void print_frame(size_t index, bool is_numbered);
  void print_line(const Frame& frame);
  void print_display(u32 number);
  // The next lines, up to "end", are that point's commands.
  void record_commands(u32 point);
  // The file that a bare line's number is in. Empty if none is known.
  std::string usual_file();

  Debugger& debugger;
  bool has_quit = false;
  u64 most_elements = Style{}.most_elements;
  std::optional<std::vector<std::string>> program_arguments;
  std::optional<Story> story;
  std::map<u32, std::pair<char, std::string>> displays;
  std::optional<SourceLine> next_to_list;

 private:
  // Takes the command's name off a line. Throws Refusal.
  const Command& find(std::string_view& line) const;
  bool execute_one(const std::string& whole);
  void help(std::string_view topic);
  void print_focus();

  Say say_;
  std::vector<Command> commands_;
  std::string to_repeat_;
  unsigned files_open_ = 0;
  std::optional<u32> recorded_point_;
  std::deque<std::string> due_;  // The commands of the points that were hit last.

  // What the last report told.
  std::optional<std::pair<u64, wire::Thread>> told_focus_;
  std::pair<std::string, size_t> told_frame_;
};

// A count, or `otherwise` for no words. Throws Refusal.
u64 count_in(std::string_view words, u64 otherwise);
// Throws Refusal unless the format is one of print's, or none.
char letter_in(std::string_view format);

}  // namespace wg::debugger
