#include "support/diagnostic.h"

#include <cerrno>
#include <system_error>

namespace wg {
namespace {

std::string indented(std::string_view lines) {
  std::string result;
  for (const char letter : printable(lines)) {
    result += letter;
    if (letter == '\n') result += "          ";
  }
  return result;
}

}  // namespace

std::string render(const Diagnostic& diagnostic) {
  std::string result = text("warpglass: {}\n", indented(diagnostic.what));
  if (!diagnostic.cause.empty()) result += text("  cause:  {}\n", indented(diagnostic.cause));
  if (!diagnostic.remedy.empty()) result += text("  remedy: {}\n", indented(diagnostic.remedy));
  return result;
}

std::string system_error_text() { return std::generic_category().message(errno); }

Stop not_modelled(const std::string& feature) {
  return Stop({.what = text("{} is not modelled", feature),
               .cause = "the program needs it, and to go on without it would be a false success",
               .remedy = "avoid what needs it, try a newer warpglass, or run this program on a real GPU"});
}

}  // namespace wg
