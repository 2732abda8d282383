#include "command/cli/terminal.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>

#include "support/files.h"
#include "support/text.h"

namespace wg::cli {
namespace {

constexpr std::string_view kSaveCursor = "\x1b\x37", kRestoreCursor = "\x1b\x38", kEraseRest = "\x1b[K";
// Down and up again, which scrolls if the cursor is in the last row.
constexpr std::string_view kLeaveLastRow = "\x1b\x44\x1b[A";

void send_codes(std::string_view codes) { std::ignore = write_all(STDERR_FILENO, codes); }

// A pager or an editor reads single keys, and has the whole screen.
bool may_draw() {
  termios mode{};
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return is_on_terminal() && (foreground < 0 || foreground == getpgrp()) && tcgetattr(STDERR_FILENO, &mode) == 0 &&
         (mode.c_lflag & ICANON) != 0;
}

}  // namespace

// Some CI services give a job a terminal, and keep all that it was sent.
bool is_on_terminal() { return isatty(STDERR_FILENO) == 1 && environment("TERM") != "dumb" && !environment("CI"); }

void PassingLine::show(std::string words) {
  winsize window{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &window);
  const unsigned row = place_ == Place::kLastRow && window.ws_row > 2 ? window.ws_row : 0;
  if (!may_draw()) return clear();
  if (row != row_) clear();

  words = printable(words).substr(0, (window.ws_col > 1 ? window.ws_col : 80) - 1U);
  std::ranges::replace_if(
      words, [](char letter) { return letter == '\n' || letter == '\t'; }, ' ');
  if (row == 0) {
    send_codes(text("\r{}{}\r", words, kEraseRest));
  } else {
    // Only the rows above it scroll.
    send_codes(text("{}{}\x1b[1;{}r\x1b[{};1H{}{}{}", is_shown_ ? "" : kLeaveLastRow, kSaveCursor, row - 1, row, words,
                    kEraseRest, kRestoreCursor));
  }
  is_shown_ = true;
  row_ = row;
}

void PassingLine::clear() {
  if (!is_shown_) return;
  is_shown_ = false;
  send_codes(row_ == 0 ? std::string(kEraseRest)
                       : text("{}\x1b[r\x1b[{};1H{}{}", kSaveCursor, row_, kEraseRest, kRestoreCursor));
}

}  // namespace wg::cli
