// A report file that the user asked for.
#pragma once

#include <optional>
#include <string>

namespace wg::cli {

// Throws BadInput if it could not be written, so that no run is wasted. A file that exists is left as it is.
void check_writable(const std::optional<std::string>& path);

// Writes a report to standard output. Throws Stop unless all of it arrives, or its reader has had enough.
void print(std::string_view words);

}  // namespace wg::cli
