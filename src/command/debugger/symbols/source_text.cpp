#include "command/debugger/symbols/source_text.h"

#include "command/debugger/symbols/names.h"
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
  note_scopes();
}

// A brace opens the namespace, structure or function that was named since the last statement, or else a mere block.
void SourceText::note_scopes() {
  std::vector<std::string> open{""}, parameters;
  std::string name;
  bool is_in_template = false;
  for (size_t index = 0; index < tokens_.size(); ++index) {
    tokens_[index].scope = open.back();
    const std::string_view token = at(index), next = at(index + 1);
    const bool is_in_function = open.size() > 1 && template_parameters_.contains(open.back());
    if (token == "template" || token == ">") is_in_template = token == "template";
    if (is_in_template) {
      if (is_word(token) && (next == "," || next == ">" || next == "=") && at(index - 1) != "=")
        parameters.emplace_back(token);
    } else if ((token == "namespace" || token == "struct" || token == "class") && is_word(next) && name.empty()) {
      if (at(index + 2) == "{" || at(index + 2) == ":") name = next;
    } else if (is_word(token) && next == "(" && !token.starts_with("__") && name.empty() && !is_in_function &&
               at(index - 1) != "define" && at(index - 2) != "#") {
      name = text("{}(", token);
    }
    if (token == "{") {
      const bool is_function = name.ends_with('(');
      if (is_function) name.pop_back();
      open.push_back(open.back() + (open.back().empty() || name.empty() ? "" : "::") + name);
      // Overloads may name theirs differently, and then neither's are used.
      if (is_function && template_parameters_.try_emplace(open.back(), parameters).first->second != parameters)
        template_parameters_[open.back()].clear();
    }
    if (token == "}" && open.size() > 1) open.pop_back();
    if (token == "{" || token == "}" || token == ";") {
      name.clear();
      parameters.clear();
    }
  }
}

std::optional<std::string> SourceText::argument_for(std::string_view name, const Viewpoint& from) const {
  const auto own = template_parameters_.find(from.scope);
  if (own == template_parameters_.end() || std::ranges::count(own->second, name) == 0) return std::nullopt;
  if (own->second.size() != from.arguments.size()) return "?";
  return from.arguments[static_cast<size_t>(std::ranges::find(own->second, name) - own->second.begin())];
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
  function = last_part(function.substr(0, function.find('<')));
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

// A number, or a name that a template's argument, `#define` or `=` gives just one.
std::optional<u64> SourceText::constant(std::string_view token, const Viewpoint& from) const {
  const std::string words = argument_for(token, from).value_or(std::string(token));
  if (const std::optional<u64> number = parse_unsigned(words.substr(0, words.find_first_of("ul")))) return number;
  std::vector<size_t> values;
  for (size_t index = 1; index < tokens_.size(); ++index) {
    if (at(index) != words) continue;
    const bool is_defined =
        at(index - 1) == "define" && (index + 2 >= tokens_.size() || tokens_[index + 2].line != tokens_[index].line);
    const bool is_assigned = at(index + 1) == "=" && (at(index + 3) == ";" || at(index + 3) == ",");
    if ((is_defined || is_assigned) && index + 1 < tokens_.size()) values.push_back(index + (is_defined ? 1 : 2));
  }
  values = best_of(values, [&](size_t index) { return nearness(tokens_[index].scope, from.scope); });
  return values.size() == 1 ? parse_unsigned(at(values.front())) : std::nullopt;
}

std::string SourceText::lengths_from(size_t index, const Viewpoint& from) const {
  std::string lengths;
  while (at(index) == "[") {
    std::optional<u64> length = constant(at(++index), from);
    if (at(index) != "]") ++index;
    for (; at(index) == "+" || at(index) == "*"; index += 2) {
      const std::optional<u64> other = constant(at(index + 1), from);
      length = length && other ? std::optional(at(index) == "+" ? *length + *other : *length * *other) : std::nullopt;
    }
    lengths += length && at(index) == "]" ? text("[{}]", *length) : "[]";
    while (index < tokens_.size() && at(index++) != "]") continue;
  }
  return lengths;
}

std::vector<Declared> SourceText::variables_named(std::string_view name, const Viewpoint& from) const {
  std::vector<Declared> found;
  for (size_t first = 0; first < tokens_.size(); ++first) {
    if (!is_space_qualifier(at(first)) || is_space_qualifier(at(first + 1))) continue;
    size_t index = first + 1;
    if (at(index) == "__align__" || at(index) == "alignas") index += 4;
    std::string base;
    for (; is_word(at(index)) && (is_word(at(index + 1)) || at(index + 1) == "*"); ++index) {
      if (at(index) != "static") base += text("{} ", at(index));
    }
    for (; index < tokens_.size() && at(index) != ";" && at(index) != "(" && at(index) != "{"; ++index) {
      if (at(index) != name) continue;
      const std::string& scope = tokens_[index].scope;
      const std::string lengths = lengths_from(index + 1, scope == from.scope ? from : Viewpoint{scope});
      found.push_back({std::string(name), text("{}{}{}", base, at(index - 1) == "*" ? "*" : "", lengths), scope});
    }
  }
  return found;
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
    members.push_back(
        {std::string(at(index)), base + std::exchange(stars, "") + lengths_from(index + 1, {tokens_[index].scope})});
    while (index < end && at(index) != ",") ++index;
  }
}

std::vector<Declared> SourceText::members_from(size_t index) const {
  std::vector<Declared> members;
  bool is_data = true;
  int depth = 0;
  for (size_t first = index; index < tokens_.size() && depth >= 0; ++index) {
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

std::optional<SourceText::Definition> SourceText::type_named(std::string_view name, const Viewpoint& from) const {
  if (std::optional<std::string> argument = argument_for(name, from)) return Definition{"", std::move(*argument)};
  const std::string qualifier = scope_of_name(name), &scope = qualifier.empty() ? from.scope : qualifier;
  std::vector<Definition> all;
  for (size_t first = 0; first < tokens_.size(); ++first) {
    const std::string_view keyword = at(first);
    const std::string& own = tokens_[first].scope;
    if (keyword == "struct" && at(first + 1) == last_part(name) && at(first + 2) == "{")
      all.push_back({own, "", members_from(first + 3)});
    if (keyword != "typedef" && keyword != "using") continue;
    size_t end = first;
    while (end < tokens_.size() && at(end) != ";" && at(end) != "{") ++end;
    const bool is_typedef = keyword == "typedef";
    if (at(end) != ";" || at(is_typedef ? end - 1 : first + 1) != last_part(name)) continue;
    std::string alias;
    for (size_t index = first + (is_typedef ? 1 : 3); index < end - (is_typedef ? 1 : 0); ++index)
      alias += text("{} ", at(index));
    all.push_back({own, alias});
  }
  all = best_of(all, [&](const Definition& each) { return nearness(each.scope, scope); });
  return all.size() == 1 ? std::optional(all.front()) : std::nullopt;
}

std::set<std::string> SourceText::dynamic_shared_names() const {
  std::set<std::string> names;
  for (size_t index = 0; index < tokens_.size(); ++index) {
    if (at(index) != "extern" || at(index + 1) != "__shared__") continue;
    while (index < tokens_.size() && at(index + 1) != "[" && at(index + 1) != ";") ++index;
    if (is_word(at(index))) names.emplace(at(index));
  }
  return names;
}

}  // namespace wg::debugger
