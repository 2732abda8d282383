// The names of the entry points that the program has been given.
#pragma once

#include <string_view>

namespace wg::api {

// Remembers the name, and returns the entry point.
void* named(std::string_view symbol, void* entry_point);

// `inside` is an address in one of those, or null, which has no name.
std::string_view entry_point_name(const void* inside);

}  // namespace wg::api
