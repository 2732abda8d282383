#include "command/debugger/symbols/source_text.h"

#include "command/debugger/values/type.h"
#include "support/text.h"

namespace wg::debugger {
namespace {

bool is_in_word(char letter) { return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_' || letter == ':'; }
bool is_word(std::string_view token) { return !token.empty() && is_in_word(token[0]); }

bool is_space_qualifier(std::string_view token) {
  return token == "__shared__" || token == "__device__" || token == "__constant__" || token == "__managed__";
}

}  // namespace

SourceText::SourceText(const std::vector<std::string>& lines) {
  bool is_in_comment = false;
  for (u32 number = 1; std::string_view rest : lines) {
    while (!rest.empty() && (is_in_comment || !rest.starts_with("//"))) {
      const bool turns = rest.starts_with(is_in_comment ? "*/" : "/*");
      size_t length = turns ? 2 : 1;
      while (!turns && is_in_word(rest[0]) && length < rest.size() && is_in_word(rest[length])) ++length;
      if (!turns && !is_in_comment && std::isspace(static_cast<u8>(rest[0])) == 0)
        tokens_.push_back({std::string(rest.substr(0, length)), number});
      is_in_comment = is_in_comment != turns;
      rest.remove_prefix(length);
    }
    ++number;
  }
}

// `float a[]` is a pointer.
Declared SourceText::declared_by(size_t first, size_t end) const {
  size_t last = first;
  while (last < end && at(last) != "=" && at(last) != "[") ++last;
  const bool has_name = last > first + 1 && is_word(at(last - 1)) && !Types::is_type_word(at(last - 1));
  Declared declared{has_name ? std::string(at(last - 1)) : ""};
  for (size_t index = first; index < last - (has_name ? 1 : 0); ++index) declared.type += text("{} ", at(index));
  if (last < end && at(last) == "[") declared.type += '*';
  return declared;
}

std::vector<Declared> SourceText::parameters_near(u32 line, std::string_view function) const {
  function = function.substr(0, function.find('<'));
  function.remove_prefix(function.rfind(':') + 1);
  std::optional<size_t> opening;
  for (size_t index = 0; index < tokens_.size() && tokens_[index].line <= line; ++index) {
    if (at(index) == function && at(index + 1) == "(") opening = index + 1;
  }
  std::vector<Declared> parameters;
  int depth = 0;
  for (size_t index = opening.value_or(tokens_.size()), first = index + 1; index < tokens_.size(); ++index) {
    const std::string_view token = at(index);
    depth += token == "(" || token == "<" || token == "{" ? 1 : token == ")" || token == ">" || token == "}" ? -1 : 0;
    if ((depth == 0 || (depth == 1 && token == ",")) && index > first) {
      parameters.push_back(declared_by(first, index));
      first = index + 1;
    }
    if (depth <= 0) break;
  }
  return parameters;
}

// A number, or a name that `#define` or `=` gives one.
std::optional<u64> SourceText::constant(std::string_view token) const {
  if (const std::optional<u64> number = parse_unsigned(token)) return number;
  for (size_t index = 1; index < tokens_.size(); ++index) {
    if (at(index) != token) continue;
    const bool is_defined =
        at(index - 1) == "define" && (index + 2 >= tokens_.size() || tokens_[index + 2].line != tokens_[index].line);
    const bool is_assigned = at(index + 1) == "=" && (at(index + 3) == ";" || at(index + 3) == ",");
    if (is_defined || is_assigned) return parse_unsigned(at(index + (is_defined ? 1 : 2)));
  }
  return std::nullopt;
}

std::string SourceText::lengths_from(size_t index) const {
  std::string lengths;
  while (at(index) == "[") {
    std::optional<u64> length = constant(at(++index));
    if (at(index) != "]") ++index;
    for (; at(index) == "+" || at(index) == "*"; index += 2) {
      const std::optional<u64> other = constant(at(index + 1));
      length = length && other ? std::optional(at(index) == "+" ? *length + *other : *length * *other) : std::nullopt;
    }
    lengths += length && at(index) == "]" ? text("[{}]", *length) : "[]";
    while (index < tokens_.size() && at(index++) != "]") continue;
  }
  return lengths;
}

std::vector<std::string> SourceText::types_of_variable(std::string_view name) const {
  std::vector<std::string> types;
  for (size_t first = 0; first < tokens_.size(); ++first) {
    if (!is_space_qualifier(at(first)) || is_space_qualifier(at(first + 1))) continue;
    size_t index = first + 1;
    if (at(index) == "__align__" || at(index) == "alignas") index += 4;
    std::string base;
    for (; is_word(at(index)) && (is_word(at(index + 1)) || at(index + 1) == "*"); ++index) {
      if (at(index) != "static") base += text("{} ", at(index));
    }
    for (; index < tokens_.size() && at(index) != ";" && at(index) != "(" && at(index) != "{"; ++index) {
      if (at(index) == name) types.push_back(base + (at(index - 1) == "*" ? "*" : "") + lengths_from(index + 1));
    }
  }
  return types;
}

// `float *a, b[2];` is two members.
void SourceText::add_members(size_t first, size_t end, std::vector<Declared>& members) const {
  std::string base;
  for (; is_word(at(first)) && (is_word(at(first + 1)) || at(first + 1) == "*"); ++first)
    base += text("{} ", at(first));
  std::string stars;
  for (size_t index = first; index < end; ++index) {
    if (at(index) == "*") stars += '*';
    if (!is_word(at(index)) || Types::is_type_word(at(index))) continue;
    members.push_back({std::string(at(index)), base + std::exchange(stars, "") + lengths_from(index + 1)});
    while (index < end && at(index) != ",") ++index;
  }
}

std::vector<Declared> SourceText::members_of(std::string_view structure) const {
  size_t index = 0;
  while (index < tokens_.size() && (at(index) != "struct" || at(index + 1) != structure || at(index + 2) != "{"))
    ++index;
  std::vector<Declared> members;
  bool is_data = true;
  int depth = 0;
  for (size_t first = index += 3; index < tokens_.size() && depth >= 0; ++index) {
    const std::string_view token = at(index);
    depth += token == "{" ? 1 : token == "}" ? -1 : 0;
    is_data = is_data && token != "(" && token != "static" && token != "using" && token != "typedef";
    if (depth != 0 || (token != ";" && (token != "}" || is_data))) continue;
    if (is_data) add_members(first, index, members);
    first = index + 1;
    is_data = true;
  }
  return members;
}

std::vector<std::string> SourceText::dynamic_shared_names() const {
  std::vector<std::string> names;
  for (size_t index = 0; index < tokens_.size(); ++index) {
    if (at(index) != "extern" || at(index + 1) != "__shared__") continue;
    while (index < tokens_.size() && at(index + 1) != "[" && at(index + 1) != ";") ++index;
    if (is_word(at(index))) names.emplace_back(at(index));
  }
  return names;
}

}  // namespace wg::debugger
