#include "records/selection.h"

#include <algorithm>

#include "records/settings.h"
#include "support/text.h"

namespace wg::records {

Selection Selection::from_environment() {
  const std::string names = environment(kKernelsVariable).value_or("");
  const std::vector<std::string_view> parts = split(names, '\n');
  const auto number = [](const char* variable) { return parse_unsigned(environment(variable).value_or("")); };
  return {{parts.begin(), parts.end()}, number(kLaunchSkipVariable), number(kLaunchCountVariable)};
}

bool Selection::takes(const std::string& kernel) {
  const auto is_part = [&](const std::string& part) {
    return part == kernel || demangled(kernel).find(part) != std::string::npos;
  };
  if (!kernels.empty() && std::ranges::none_of(kernels, is_part)) return false;
  return ++matches > skip.value_or(0) && matches - skip.value_or(0) <= count.value_or(~u64{0});
}

}  // namespace wg::records
