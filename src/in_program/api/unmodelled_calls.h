// The calls that have no body here. Each resolves, and stops the run by name if it is made.
#pragma once

#include "support/diagnostic.h"

namespace wg::api {

// The symbol may end with a release, as in `find_entry_point`.
Stop refusal_of_symbol(std::string_view symbol);

// A function that stops the run with that refusal, for a name that none of our libraries exports.
// Needs the driver's lock.
void* stopping_function(const std::string& name);

// For a symbol of NVML, known or not: a function that answers "not supported", as a real card does for a sensor that it
// lacks. Null for any other symbol.
void* unsupported_nvml_call(std::string_view symbol);

}  // namespace wg::api
