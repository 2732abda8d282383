// The verdict of a comparison, with all that limits it in this very run.
#pragma once

#include "command/compare/comparison.h"

namespace wg::report {

// As the JSON report names it.
std::string_view equality_verdict(const compare::Comparison& comparison);
std::string equality_sentence(const compare::Comparison& comparison);

}  // namespace wg::report
