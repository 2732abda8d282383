// The shared libraries that the process has loaded.
#pragma once

#include <optional>

#include "support/files.h"

namespace wg::api {

// The first whose path holds this text.
std::optional<Path> loaded_file_with(std::string_view part);

}  // namespace wg::api
