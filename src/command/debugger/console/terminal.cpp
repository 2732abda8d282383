#include "command/debugger/console/terminal.h"

#include <histedit.h>
#include <poll.h>
#include <sys/eventfd.h>

#include <clocale>
#include <csignal>
#include <cwchar>
#include <iostream>

#include "command/debugger/console/console.h"
#include "support/diagnostic.h"

namespace wg::debugger {
namespace {

constexpr const char* kPrompt = "(warpglass) ";

// The program keeps standard output. Tabs are ours, and no other control character may come from a file.
void say(std::string_view words) {
  std::string safe;
  for (size_t tab = 0; (tab = words.find('\t')) != std::string_view::npos; words.remove_prefix(tab + 1))
    safe += printable(words.substr(0, tab)) + '\t';
  std::ignore = write_all(STDERR_FILENO, safe + printable(words));
}

// Makes Ctrl-C something that can be waited for. It also ends a read from the terminal.
class Interrupts {
 public:
  Interrupts() {
    descriptor = counter_.number();
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { eventfd_write(descriptor, 1); };
    sigaction(SIGINT, &action, nullptr);
  }

  bool take() const {
    eventfd_t count = 0;
    return eventfd_read(counter_.number(), &count) == 0;
  }

  static inline volatile std::sig_atomic_t descriptor = -1;

 private:
  Descriptor counter_{eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
};

class LineEditor {
 public:
  explicit LineEditor(Console& console) : console_(console) {
    constexpr int kLinesKept = 1000;
    HistEvent event;
    history(history_.get(), &event, H_SETSIZE, kLinesKept);
    history(history_.get(), &event, H_SETUNIQUE, 1);
    EditLine* const editor = editor_.get();
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_HIST, history, history_.get());
    el_set(
        editor, EL_PROMPT, +[](EditLine* /*editor*/) { return kPrompt; });
    el_set(editor, EL_CLIENTDATA, this);
    el_set(editor, EL_GETCFN, read_key);
    el_set(editor, EL_ADDFN, "complete", "Complete a word", complete);
    el_set(editor, EL_BIND, "^I", "complete", nullptr);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", nullptr);
    el_source(editor, nullptr);
  }

  // None at the end of the input, and after Ctrl-C.
  std::optional<std::string> read() {
    int count = 0;
    el_set(editor_.get(), EL_PREP_TERM, 1);  // Otherwise a Ctrl-D just after the prompt is lost as the mode changes.
    const char* line = el_gets(editor_.get(), &count);
    if (line == nullptr) return std::nullopt;
    HistEvent event;
    if (!trim(line).empty()) history(history_.get(), &event, H_ENTER, line);
    return line;
  }

 private:
  // libedit's own reader misses a Ctrl-C that comes between two of its reads.
  static int read_key(EditLine* /*editor*/, wchar_t* key) {
    std::mbstate_t state{};
    while (true) {
      std::array<pollfd, 2> awaited{{{Interrupts::descriptor, POLLIN}, {STDIN_FILENO, POLLIN}}};
      if (poll(awaited.data(), awaited.size(), -1) < 0) continue;
      char byte = 0;
      if (awaited[0].revents != 0 || ::read(STDIN_FILENO, &byte, 1) != 1) return -1;
      const size_t length = std::mbrtowc(key, &byte, 1, &state);
      if (length <= 1) return 1;
      if (length == static_cast<size_t>(-1)) state = {};
    }
  }

  static unsigned char complete(EditLine* editor, int /*key*/) {
    LineEditor* self = nullptr;
    el_get(editor, EL_CLIENTDATA, &self);
    const LineInfo* info = el_line(editor);
    const std::string line(info->buffer, info->cursor);
    const std::vector<std::string> words = self->console_.completions(line);
    if (words.empty()) return CC_ERROR;
    const std::string common(words.front().begin(), std::ranges::mismatch(words.front(), words.back()).in1);
    const std::string more = common.substr(line.size() - (line.rfind(' ') + 1));
    const bool is_whole = words.size() == 1 && !common.ends_with(':');
    if (more.empty() && !is_whole) say(text("\n{}\n", joined(words, "  ")));
    el_insertstr(editor, printable(is_whole ? more + " " : more).c_str());
    return CC_REDISPLAY;
  }

  Console& console_;
  std::unique_ptr<History, decltype(&history_end)> history_{history_init(), history_end};
  std::unique_ptr<EditLine, decltype(&el_end)> editor_{el_init("warpglass", stdin, stderr, stderr), el_end};
};

void converse(Console& console, const Interrupts& interrupts) {
  const bool is_terminal = isatty(STDIN_FILENO) == 1;
  std::optional<LineEditor> editor;
  if (is_terminal) {
    std::ignore = std::setlocale(LC_CTYPE, "");
    editor.emplace(console);
  }
  while (!console.has_quit) {
    interrupts.take();
    std::optional<std::string> line = editor ? editor->read() : std::string();
    if (!editor) say(kPrompt);
    if (!editor && !std::getline(std::cin, *line)) line.reset();
    if (!line) {
      const bool is_interrupted = interrupts.take();
      say(is_interrupted ? "\n" : "quit\n");
      if (!is_interrupted) return;
      std::cin.clear();
      clearerr(stdin);
    } else if (trim(*line).empty() && is_terminal) {
      console.repeat();
    } else {
      console.execute(*line);
    }
  }
}

}  // namespace

int debug_at_terminal(Setup setup, const Script& script) {
  Debugger debugger(std::move(setup), say);
  Console console(debugger, say);
  const Interrupts interrupts;
  const auto attend = [&] {
    if (!interrupts.take()) return;
    if (debugger.is_interrupted()) debugger.give_up_waiting();
    debugger.interrupt();
  };
  debugger.attentions.push_back({Interrupts::descriptor, attend});

  bool has_failed = false;
  for (const std::string& file : script.files)
    has_failed = (!console.has_quit && !console.execute("source " + file)) || has_failed;
  for (const std::string& line : script.commands)
    has_failed = (!console.has_quit && !console.execute(line)) || has_failed;
  if (!script.is_all) converse(console, interrupts);

  if (has_failed && script.is_all) return BadInput::kExitStatus;
  const int status = debugger.state() == Debugger::State::kEnded ? debugger.exit_status() : 0;
  return status == 0 && debugger.has_seen_bug() ? 1 : status;
}

}  // namespace wg::debugger
