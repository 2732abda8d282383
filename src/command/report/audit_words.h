// The sentences that every form of the audit's report shares.
#pragma once

#include "command/audit/audit.h"

namespace wg::report {

// Which image a kernel gets, and why, as the end of a sentence.
std::string explain(const audit::Outcome& outcome, const audit::Environment& environment);
// "8.9".
std::string capability_text(u32 sm);

}  // namespace wg::report
