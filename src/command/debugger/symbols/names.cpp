#include "command/debugger/symbols/names.h"

#include "code/listing/names.h"
#include "support/text.h"

namespace wg::debugger {

using listing::nesting_change;

// The prefix has a length, and then a word of that length between underscores.
std::string plain_name(std::string_view symbol) {
  constexpr std::string_view kStatic = "__nv_static_";
  if (symbol.starts_with(kStatic)) {
    const size_t end = std::min(symbol.find('_', kStatic.size()), symbol.size());
    const std::optional<u64> length = parse_unsigned(symbol.substr(kStatic.size(), end - kStatic.size()));
    if (length && *length < symbol.size() && end + *length + 2 < symbol.size()) symbol.remove_prefix(end + *length + 2);
  }
  std::string name = listing::name_of(std::string(symbol));
  for (size_t at = 0; (at = name.find("_INTERNAL_")) != std::string::npos && name.find("::", at) != std::string::npos;)
    name.erase(at, name.find("::", at) + 2 - at);
  return name;
}

std::string_view last_part(std::string_view name) { return name.substr(name.rfind(':') + 1); }

std::string scope_of_name(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    if (depth == 0 && nesting_change(letter) == 0 && (letter != ':' || !plain.empty())) plain += letter;
    depth += nesting_change(letter);
  }
  plain.erase(0, plain.rfind(' ') + 1);
  const size_t end = plain.rfind("::");
  return end == std::string::npos ? "" : plain.substr(0, end);
}

std::vector<std::string> template_arguments_of(std::string_view name) {
  std::vector<std::string> arguments;
  int depth = 0;
  bool is_inside = false;
  for (const char letter : name) {
    if (depth == 0) is_inside = letter == '<';
    if (is_inside && depth == 0) arguments.clear();
    const bool is_separator = depth == 0 || (depth == 1 && letter == ',');
    depth += nesting_change(letter);
    if (is_inside && is_separator) arguments.emplace_back();
    if (is_inside && !is_separator && depth != 0) arguments.back() += letter;
  }
  for (std::string& argument : arguments) argument = std::string(trim(argument));
  return arguments;
}

size_t nearness(std::string_view declared_in, std::string_view used_in) {
  const bool encloses = declared_in.empty() || text("{}::", used_in).starts_with(text("{}::", declared_in));
  return encloses ? declared_in.size() + 1 : 0;
}

}  // namespace wg::debugger
