#include "records/selection.h"

#include <algorithm>

#include "support/text.h"

namespace wg::records {

bool Selector::is_named(std::string_view kernel) {
  if (selection_.kernels.empty()) return true;
  if (const auto known = is_named_.find(kernel); known != is_named_.end()) return known->second;
  const std::string symbol(kernel), name = demangled(symbol);
  const auto names_it = [&](const std::string& part) { return part == symbol || name.find(part) != std::string::npos; };
  return is_named_[symbol] = std::ranges::any_of(selection_.kernels, names_it);
}

std::optional<u64> Selector::next(std::string_view kernel) {
  const u64 number = launches_++;
  if (!is_named(kernel)) return std::nullopt;
  const u64 match = matches_++, skip = selection_.skip.value_or(0);
  if (match < skip || match - skip >= selection_.count.value_or(~u64{0})) return std::nullopt;
  return number;
}

}  // namespace wg::records
