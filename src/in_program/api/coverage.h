// With WARPGLASS_COVERAGE=FILE, every form of instruction that runs is appended to that file once for each process.
// The opcode census reads it to tell what the tests execute.
#pragma once

#include "machine/hooks/observer.h"

namespace wg::api {

// Null unless the variable is set.
hooks::Observer* coverage_observer();

}  // namespace wg::api
