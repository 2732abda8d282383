#include "records/python_stack.h"

#include <sys/stat.h>
#include <unistd.h>

#include <csignal>

#include "records/settings.h"
#include "support/text.h"

namespace wg::records {
namespace {

struct Offer {
  u64 process, signal, descriptor, inode;
};

std::optional<Offer> read_offer() {
  const std::string setting = environment(kPythonStacksVariable).value_or("");
  const std::vector<std::string_view> words = split(setting, ' ');
  if (words.size() != 4) return std::nullopt;
  const auto number = [&](size_t index) { return parse_unsigned(words[index]).value_or(0); };
  // A child inherits the variable, and not the handler.
  if (number(0) != static_cast<u64>(getpid())) return std::nullopt;
  return Offer{number(0), number(1), number(2), number(3)};
}

void append_utf8(std::string& to, u32 code) {
  const unsigned trailing = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x1'0000 ? 2 : 3;
  to += static_cast<char>(trailing == 0 ? code : (0xff80U >> trailing) | (code >> (6 * trailing)));
  for (unsigned left = trailing; left-- > 0;) to += static_cast<char>(0x80 | ((code >> (6 * left)) & 0x3f));
}

// All but printable ASCII is written as \xe9, \u20ac or \U0001f600.
std::string unescaped(std::string_view name) {
  std::string result;
  while (!name.empty()) {
    const size_t digits = name.starts_with("\\x") ? 2 : name.starts_with("\\u") ? 4 : name.starts_with("\\U") ? 8 : 0;
    const std::optional<u64> code =
        digits != 0 && name.size() >= digits + 2 ? parse_unsigned(name.substr(2, digits), 16) : std::nullopt;
    code ? append_utf8(result, low_word(*code)) : result.push_back(name.front());
    name.remove_prefix(code ? digits + 2 : 1);
  }
  return result;
}

}  // namespace

bool has_python_hooks() { return read_offer().has_value(); }

std::string python_traceback() {
  static const std::optional<Offer> offer = read_offer();
  if (!offer) return {};
  // The program may have closed the file since, and Python takes its handler away as it ends. The handler is called
  // directly, which works in a thread that blocks signals too.
  const int descriptor = static_cast<int>(offer->descriptor), signal = static_cast<int>(offer->signal);
  struct stat file {};
  struct sigaction action {};
  if (fstat(descriptor, &file) != 0 || file.st_ino != offer->inode || file.st_nlink != 0 ||
      sigaction(signal, nullptr, &action) != 0 || action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN ||
      (action.sa_flags & SA_ONSTACK) == 0 || lseek(descriptor, 0, SEEK_SET) != 0)
    return {};
  action.sa_handler(signal);
  std::string traceback(static_cast<size_t>(std::max<off_t>(lseek(descriptor, 0, SEEK_CUR), 0)), '\0');
  return pread(descriptor, traceback.data(), traceback.size(), 0) == std::ssize(traceback) ? traceback : "";
}

// A frame's line is `  File "train.py", line 12 in step`.
std::vector<HostFrame> parse_traceback(std::string_view traceback) {
  constexpr std::string_view kFile = "  File \"", kLine = "\", line ", kIn = " in ";
  std::vector<HostFrame> frames;
  for (const std::string_view line : split(traceback, '\n')) {
    const size_t middle = line.rfind(kLine);
    if (!line.starts_with(kFile) || middle == std::string_view::npos || middle < kFile.size()) continue;
    const std::string_view rest = line.substr(middle + kLine.size());
    const size_t in = rest.find(kIn);
    const u64 number = parse_unsigned(rest.substr(0, in)).value_or(0);
    if (in == std::string_view::npos || low_word(number) == 0) continue;
    frames.push_back({.file = unescaped(line.substr(kFile.size(), middle - kFile.size())),
                      .line = low_word(number),
                      .function = unescaped(rest.substr(in + kIn.size()))});
  }
  return frames;
}

}  // namespace wg::records
