// What a program is told when it reaches one of NVIDIA's closed libraries.
#pragma once

#include "support/diagnostic.h"

namespace wg::api {

// Names the library at `path`, and the way round it.
Stop closed_library_stop(const std::string& path);

}  // namespace wg::api
