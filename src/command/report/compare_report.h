// What `compare` tells its user.
#pragma once

#include "command/compare/comparison.h"
#include "command/report/document.h"
#include "support/diagnostic.h"

namespace wg::report {

std::string compare_text(const compare::Comparison& comparison, Format format);
std::string compare_json(const compare::Comparison& comparison, bool for_page);
// For a comparison that could not be made.
std::string compare_error_json(const Diagnostic& diagnostic, bool for_page);
std::string compare_error_markdown(const Diagnostic& diagnostic);

}  // namespace wg::report
