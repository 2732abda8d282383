// Formatting and small string tools.
#pragma once

#include <fmt/core.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/bits.h"

namespace wg {

// fmt's formatter is compiled once, in text.cpp, and linked statically so that it cannot clash with a program's own.
std::string format_packed(fmt::string_view pattern, fmt::format_args arguments);

template <class... Args>
std::string text(fmt::format_string<const Args&...> pattern, const Args&... arguments) {
  return format_packed(pattern, fmt::make_format_args(arguments...));
}

std::string to_string(const Dim3& value);
std::string lower_case(std::string_view value);
std::string_view trim(std::string_view value);
// Some editors start a file of UTF-8 with one.
std::string_view without_byte_order_mark(std::string_view content);
// Empty pieces are dropped.
std::vector<std::string_view> split(std::string_view value, char separator);
std::string joined(const std::vector<std::string>& pieces, std::string_view separator);
// Empty unless the whole of `digits` is a number.
std::optional<u64> parse_unsigned(std::string_view digits, int base = 10);
// Escapes control characters, so that a name taken from a file cannot drive a terminal. Line feeds stay.
std::string printable(std::string_view value);
std::string demangled(const std::string& symbol);
// An empty variable counts as unset.
std::optional<std::string> environment(const char* name);

}  // namespace wg
