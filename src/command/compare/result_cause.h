// Why two runs end differently, as far as the results themselves show it.
#pragma once

#include "command/compare/equality.h"

namespace wg::compare {

struct ResultCause {
  std::string_view kind;  // "last-writer", "extra-result", "placement" or "printf".
  std::string summary, remedy;
  std::optional<size_t> result;  // An index into the compared results, if an element shows it.
};

// Whether the first element that differs was computed on both sides, or on one by a launch that differs from its
// partner.
bool may_stem_from_launches(const Equality& equality);

std::optional<ResultCause> explain_results(const Equality& equality);

}  // namespace wg::compare
