// The calls that have no body here. Each resolves, and stops the run by name if it is made.
#pragma once

#include "support/diagnostic.h"

namespace wg::api {

// The symbol may end with a release, as in `find_entry_point`.
Stop refusal_of_symbol(std::string_view symbol);

// A function that stops the run with that refusal, for a name that none of our libraries exports.
// Needs the driver's lock.
void* stopping_function(const std::string& name);

}  // namespace wg::api
