#include "code/listing/names.h"

#include <fnmatch.h>

#include <algorithm>

#include "code/listing/demangler.h"
#include "support/text.h"

namespace wg::listing {
namespace {

std::string without_template_arguments(std::string_view name) {
  std::string plain;
  int depth = 0;
  for (const char letter : name) {
    if (letter == '<') ++depth;
    if (depth == 0) plain += letter;
    if (letter == '>' && depth > 0) --depth;
  }
  return plain;
}

// Whether the pattern matches the subject, or what follows any separator in it.
bool matches_tail(std::string_view pattern, std::string_view subject, std::string_view separator) {
  return matches(pattern, subject) || matches(text("*{}{}", separator, pattern), subject);
}

}  // namespace

int nesting_change(char letter) { return letter == '<' || letter == '(' ? 1 : letter == '>' || letter == ')' ? -1 : 0; }

std::string signature_of(const std::string& symbol) { return demangle(symbol, Parameters::kKeep); }

std::string name_of(const std::string& symbol) { return demangle(symbol, Parameters::kDrop); }

std::vector<std::string> parameter_types(const std::string& symbol) {
  const std::string signature = signature_of(symbol);
  std::vector<std::string> types;
  int depth = 0;
  for (size_t at = signature.size(), end = at - 1; signature.ends_with(')') && at-- > 0;) {
    depth -= nesting_change(signature[at]);
    if (depth > 1 || (depth == 1 && signature[at] != ',')) continue;
    if (end > at + 1) types.emplace(types.begin(), trim(std::string_view(signature).substr(at + 1, end - at - 1)));
    end = at;
    if (depth <= 0) break;
  }
  return types;
}

std::string stable_signature(const std::string& symbol) {
  std::string signature = signature_of(symbol);
  for (const std::string_view prefix : {"CUB_", "THRUST_", "_V_", "_INTERNAL_"}) {
    for (size_t at = 0; (at = signature.find(prefix, at)) != std::string::npos;) {
      const size_t end = std::min(signature.find_first_of(" :<>(),", at), signature.size());
      const bool starts_word = at == 0 || std::string_view(" :<(").find(signature[at - 1]) != std::string_view::npos;
      if (starts_word && signature.compare(end, 2, "::") == 0) {
        signature.erase(at, end + 2 - at);
      } else {
        at = end;
      }
    }
  }
  return signature;
}

bool matches(std::string_view pattern, std::string_view subject) {
  std::string escaped;
  for (const char letter : pattern) {
    if (letter == '[' || letter == '\\') escaped += '\\';
    escaped += letter;
  }
  return fnmatch(escaped.c_str(), std::string(subject).c_str(), FNM_CASEFOLD) == 0;
}

bool matches_kernel(std::string_view pattern, const std::string& symbol) {
  if (matches(pattern, symbol)) return true;
  const std::string name = name_of(symbol), plain = without_template_arguments(name);
  const auto is_named = [&](const std::string& subject) {
    // A namespace in a template's argument is not the kernel's own.
    const size_t scope = subject.substr(0, subject.find('<')).rfind("::");
    return matches(pattern, subject) || (scope != std::string::npos && matches(pattern, subject.substr(scope + 2)));
  };
  return matches_tail(pattern, plain, "::") || is_named(name) || matches(pattern, signature_of(symbol));
}

bool matches_path(std::string_view pattern, std::string_view path) { return matches_tail(pattern, path, "/"); }

}  // namespace wg::listing
