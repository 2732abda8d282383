// Records what a failed call means for the verdict on the run.
#pragma once

#include "in_program/api/entry.h"

namespace wg::api {

// `call` is the entry point's symbol, or empty outside any. `code` is what the program gets for the error.
void record_failure(Api api, std::string_view call, driver::Status code, const std::optional<Diagnostic>& explanation);

// What has been recorded is recorded again when it next occurs.
void forget_failures();

}  // namespace wg::api
