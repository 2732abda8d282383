// The handles that stand in for those of NVIDIA's closed libraries. See binary/closed_handles.h.
#pragma once

#include <string_view>

namespace wg::api {

// For a call that the auditor has diverted from such a library; null if the symbol is of none.
// Throws Stop if the call would compute.
void* closed_library_entry_point(std::string_view symbol);

}  // namespace wg::api
