// A report file that the user asked for.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace wg::cli {

// Throws BadInput if it could not be written, so that no run is wasted. A file that exists is left as it is.
void check_writable(const std::optional<std::string>& path);

// The same for the reports on a program, none of which may be another's file, the program's, or standard output.
void check_outputs(const std::vector<std::string>& program, const std::vector<std::optional<std::string>>& paths);

// With compute-sanitizer's patterns: %p, %q{VARIABLE} and %%.
std::string expand_log_name(std::string_view pattern);

// Writes a report to standard output. Throws Stop unless all of it arrives, or its reader has had enough.
void print(std::string_view words);

}  // namespace wg::cli
