#define FMT_HEADER_ONLY
#include "support/text.h"

#include <cxxabi.h>
#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <memory>

namespace wg {

std::string format_packed(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

std::string to_string(const Dim3& value) { return text("({}, {}, {})", value.x, value.y, value.z); }

std::string lower_case(std::string_view value) {
  std::string result(value);
  for (char& letter : result) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  return result;
}

std::string_view without_byte_order_mark(std::string_view content) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return content.substr(content.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view trim(std::string_view value) {
  constexpr std::string_view kSpace = " \t\r\n";
  const size_t first = value.find_first_not_of(kSpace);
  if (first == std::string_view::npos) return {};
  return value.substr(first, value.find_last_not_of(kSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view value, char separator) {
  std::vector<std::string_view> pieces;
  while (!value.empty()) {
    const size_t end = std::min(value.find(separator), value.size());
    if (end > 0) pieces.push_back(value.substr(0, end));
    value.remove_prefix(std::min(end + 1, value.size()));
  }
  return pieces;
}

std::string joined(const std::vector<std::string>& pieces, std::string_view separator) {
  return fmt::format("{}", fmt::join(pieces, separator));
}

std::optional<u64> parse_unsigned(std::string_view digits, int base) {
  u64 value = 0;
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, value, base);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string printable(std::string_view value) {
  std::string result;
  for (size_t i = 0; i < value.size(); ++i) {
    const auto byte = static_cast<u8>(value[i]);
    // U+0080 to U+009F are control characters too.
    const bool wide_control = byte == 0xc2 && i + 1 < value.size() && (static_cast<u8>(value[i + 1]) & 0xe0) == 0x80;
    if (wide_control) {
      result += text("\\u{:04x}", static_cast<u8>(value[++i]));
    } else if ((byte < 0x20 && byte != '\n') || byte == 0x7f) {
      result += text("\\x{:02x}", byte);
    } else {
      result += value[i];
    }
  }
  return result;
}

std::string demangled(const std::string& symbol) {
  if (!symbol.starts_with("_Z")) return symbol;
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> name(abi::__cxa_demangle(symbol.c_str(), nullptr, nullptr, &status),
                                                    std::free);
  if (status != 0) return symbol;
  // Numba tags each name with a serial number and a hundred letters that encode its options.
  std::string readable = name.get();
  const size_t serial = readable.find("[abi:v"), end = readable.find("](", serial);
  return end == std::string::npos ? readable : readable.erase(serial, end + 1 - serial);
}

std::optional<std::string> environment(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

}  // namespace wg
