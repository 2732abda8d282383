// Tells the files of Python and its frameworks from the user's, by their paths.
#pragma once

#include <initializer_list>
#include <string_view>

namespace wg {

// Whether any of `parts` stands in `words`.
bool mentions(std::string_view words, std::initializer_list<std::string_view> parts);

// Whether a file is part of Python, or of a framework that pip installed.
bool is_in_framework(std::string_view path);

}  // namespace wg
