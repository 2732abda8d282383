#include "command/report/document.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "support/text.h"

namespace wg::report {
namespace {

// The length of the UTF-8 sequence at the start, with its code point; 0 if it is malformed.
std::pair<size_t, u32> decode(std::string_view bytes) {
  const auto lead = static_cast<u8>(bytes.front());
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return {1, lead};
  if (length == 1 || length > 4 || length > bytes.size()) return {0, 0};
  u32 code = lead & (0x7fU >> length);
  for (const char next : bytes.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return {0, 0};
    code = code << 6 | (next & 0x3f);
  }
  constexpr std::array<u32, 5> kLeast{0, 0, 0x80, 0x800, 0x1'0000};
  const bool is_valid = code >= kLeast[length] && code <= 0x10'ffff && (code < 0xd800 || code > 0xdfff);
  return {is_valid ? length : 0, code};
}

size_t longest_run(std::string_view words, char letter) {
  size_t longest = 0, run = 0;
  for (const char each : words) longest = std::max(longest, run = each == letter ? run + 1 : 0);
  return longest;
}

bool is_number(const std::string& cell) { return cell.find_first_not_of("0123456789.,%-") == std::string::npos; }

}  // namespace

std::string inert(std::string_view words) {
  std::string result;
  while (!words.empty()) {
    const auto [length, code] = decode(words);
    const bool is_directional = (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
    if (length == 0 || code < 0x20 || code == 0x7f) {
      result += text("\\x{:02x}", static_cast<u8>(words.front()));
    } else if ((code >= 0x80 && code < 0xa0) || is_directional) {
      result += text("\\u{:04x}", code);
    } else {
      result += words.substr(0, length);
    }
    words.remove_prefix(std::max<size_t>(length, 1));
  }
  return result;
}

std::string Document::plain(std::string_view words) const {
  std::string safe = inert(words);
  if (format_ == Format::kText) return safe;
  std::string escaped;
  const auto is_alphanumeric = [&](size_t at) {
    return at < safe.size() && std::isalnum(static_cast<u8>(safe[at])) != 0;
  };
  for (size_t at = 0; at < safe.size(); ++at) {
    const char letter = safe[at];
    const bool is_markup = std::string_view("\\`*[]|~#!$@").find(letter) != std::string_view::npos ||
                           (letter == '_' && !(is_alphanumeric(at - 1) && is_alphanumeric(at + 1))) ||
                           (at == 0 && (letter == '-' || letter == '+' || letter == '=')) ||
                           // These would start a bare link.
                           (letter == ':' && safe.compare(at, 3, "://") == 0) ||
                           (letter == '.' && at >= 3 && lower_case(safe.substr(at - 3, 3)) == "www");
    if (is_markup) escaped += '\\';
    escaped += letter == '<' ? "&lt;" : letter == '>' ? "&gt;" : letter == '&' ? "&amp;" : std::string(1, letter);
  }
  return escaped;
}

// Nothing is markup in a code span, which only as many backticks as opened it can close.
std::string Document::literal(std::string_view name) const {
  std::string safe = inert(name);
  if (format_ == Format::kText || safe.empty()) return safe;
  const std::string fence(longest_run(safe, '`') + 1, '`');
  return text("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", safe);
}

void Document::start_block(bool is_point) {
  if (!output_.empty() && !(is_point && in_list_)) output_ += '\n';
  in_list_ = is_point;
}

void Document::heading(std::string_view name, std::string_view words) {
  start_block();
  output_ += text("{}{}{}{}\n", format_ == Format::kMarkdown ? "### " : "", literal(name),
                  name.empty() || words.empty() ? "" : ": ", plain(words));
}

void Document::paragraph(std::string_view words) {
  start_block();
  output_ += plain(words) + "\n";
}

void Document::table(const std::vector<Row>& rows) {
  start_block();
  const size_t columns = rows.front().size();
  std::vector<size_t> widths(columns);
  std::vector<bool> is_numeric(columns, true);
  for (const Row& row : rows) {
    for (size_t i = 0; i < columns; ++i) {
      widths[i] = std::max(widths[i], plain(row[i]).size());
      if (&row != &rows.front() && !is_number(row[i])) is_numeric[i] = false;
    }
  }
  const bool is_markdown = format_ == Format::kMarkdown;
  for (const Row& row : rows) {
    std::string line, rule;
    for (size_t i = 0; i < columns; ++i) {
      const std::string cell = plain(row[i]), padding(widths[i] - cell.size(), ' ');
      line += is_markdown ? text("| {} ", cell) : "  " + (is_numeric[i] ? padding + cell : cell + padding);
      rule += is_numeric[i] ? "|--:" : "|---";
    }
    output_ += is_markdown ? line + "|\n" : line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    if (is_markdown && &row == &rows.front()) output_ += rule + "|\n";
  }
}

void Document::point(std::string_view words, const std::vector<std::string>& names, u64 more) {
  start_block(true);
  const bool is_markdown = format_ == Format::kMarkdown;
  const std::string_view indent = is_markdown ? "  - " : "      ";
  output_ += text("{}- {}\n", is_markdown ? "" : "  ", plain(words));
  for (const std::string& name : names) output_ += text("{}{}\n", indent, literal(name));
  if (more != 0) output_ += text("{}and {} more\n", indent, counted(more, ""));
}

void Document::code(const std::vector<std::string>& lines) {
  start_block();
  for (const std::string& line : lines) output_ += text("    {}\n", inert(line));
}

}  // namespace wg::report
