#include "support/names.h"

#include <cctype>

#include "support/text.h"

namespace wg {
namespace {

constexpr std::string_view kGap = "...";

bool is_in_identifier(char letter) { return std::isalnum(static_cast<u8>(letter)) != 0 || letter == '_'; }
bool continues_character(char byte) { return (static_cast<u8>(byte) & 0xc0) == 0x80; }

// The kernel's own namespaces stay, as they say whose it is.
std::string without_inner_namespaces(std::string_view name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  std::string result;
  bool in_arguments = false;
  while (!name.empty()) {
    if (name.starts_with(kAnonymous)) {
      name.remove_prefix(kAnonymous.size());
    } else if (in_arguments && name.starts_with("::") && is_in_identifier(result.back())) {
      while (is_in_identifier(result.back())) result.pop_back();
      name.remove_prefix(2);
    } else {
      in_arguments = in_arguments || name.front() == '<';
      result += name.front();
      name.remove_prefix(1);
    }
  }
  return result;
}

// Some of the end stays, because generated kernels often differ only in a number there.
std::string without_middle(std::string_view name, size_t longest) {
  const size_t kept = std::max(longest, kGap.size()) - kGap.size();
  size_t head_end = kept - kept / 5;
  size_t tail_start = name.size() - kept / 5;
  while (head_end > 0 && continues_character(name[head_end])) --head_end;
  while (tail_start < name.size() && continues_character(name[tail_start])) ++tail_start;
  return text("{}{}{}", name.substr(0, head_end), kGap, name.substr(tail_start));
}

}  // namespace

std::string without_signature(std::string_view name) {
  if (!name.ends_with(')')) return std::string(name);
  int depth = 0;
  for (size_t at = name.size() - 1; at > 0; --at) {
    if (name[at] == ')') ++depth;
    if (name[at] == '(') --depth;
    if (depth != 0) continue;
    constexpr std::string_view kResult = "void ";
    name = name.substr(0, at);
    if (name.starts_with(kResult)) name.remove_prefix(kResult.size());
    break;
  }
  return std::string(name);
}

std::string shortened(std::string_view name, size_t longest) {
  std::string result(name);
  if (result.size() > longest) result = without_signature(result);
  if (result.size() > longest) result = without_inner_namespaces(result);
  if (result.size() > longest) result = without_middle(result, longest);
  return result;
}

std::string name_in_message(std::string_view symbol) { return shortened(demangled(std::string(symbol))); }

}  // namespace wg
