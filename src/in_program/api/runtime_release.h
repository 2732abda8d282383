// The calls whose answer depends on the release of the runtime that the program was built with.
#pragma once

#include <string_view>

namespace wg::api {

// For a symbol that ends with a minor release, as "cudaRuntimeGetVersion/13.2"; null if that makes no difference to it.
void* entry_point_of_minor_release(std::string_view symbol);

}  // namespace wg::api
