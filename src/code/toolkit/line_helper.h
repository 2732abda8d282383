// A source line for a message that is worded inside the user's process.
#pragma once

#include <optional>
#include <string>

#include "support/bits.h"

namespace wg::toolkit {

// "file.cu:12", if the cubin has line information. It runs `warpglass-line`, which stands beside the core.
std::optional<std::string> source_line(std::string_view cubin, const std::string& function, u64 offset);

}  // namespace wg::toolkit
