// The names that CUPTI's headers give to calls and results.
#pragma once

#include <optional>

#include "in_program/api/cupti/entry.h"

namespace wg::api::cupti {

// A function of the runtime or of the driver, as CUPTI numbers it.
struct Function {
  CUpti_CallbackDomain domain = CUPTI_CB_DOMAIN_INVALID;
  CUpti_CallbackId id = 0;
  const char* name = "";  // With no release.
};

// Empty for a library's routine, and for the calls that nvcc adds.
std::optional<Function> function_named(std::string_view symbol, bool per_thread_stream = false);

// One more than the domain's last number; 0 if there is no such domain.
u32 callbacks_in(CUpti_CallbackDomain domain);

// These are null for a number that has none.
const char* callback_name(CUpti_CallbackDomain domain, CUpti_CallbackId id);
const char* result_name(CUptiResult result);

}  // namespace wg::api::cupti
