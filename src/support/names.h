// Names of kernels and functions, as a person is shown them.
#pragma once

#include <string>
#include <string_view>

namespace wg {

constexpr size_t kLongestName = 120;

// A demangled name without its result type and parameters. Any other text stays as it is.
std::string without_signature(std::string_view name);

// Templates make names of thousands of letters. One that is too long loses, until it fits, its signature, the
// namespaces of its template arguments, and its middle.
std::string shortened(std::string_view name, size_t longest = kLongestName);

// How a message names a symbol: demangled and shortened.
std::string name_in_message(std::string_view symbol);

}  // namespace wg
