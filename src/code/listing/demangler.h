// Demangles symbols that come from untrusted files. A symbol can refer back to its own parts, so 300 letters can stand
// for a terabyte, and the C++ runtime's demangler would try to write it.
#pragma once

#include <string>

namespace wg::listing {

enum class Parameters : bool { kDrop, kKeep };

// A symbol that is not C++, or that takes too much room or time, comes back as it is. It uses SIGVTALRM, and must be
// called while the process has one thread.
std::string demangle(const std::string& symbol, Parameters parameters);

}  // namespace wg::listing
