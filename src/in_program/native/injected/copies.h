// What the driver's many calls for copying do.
#pragma once

#include <optional>
#include <vector>

#include "in_program/native/injected/injected.h"
#include "records/results.h"

namespace wg::native {

// One slice of a copy. A source that is an array has no address.
struct Slice {
  records::Fetch to;
  u64 from = 0, from_pitch = 0;
};

// `name` starts with "cuMemcpy". Copies into arrays are left out. Empty for a form that is not known.
std::optional<std::vector<Slice>> slices_of(std::string_view name, const CUpti_CallbackData& call);

}  // namespace wg::native
