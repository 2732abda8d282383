// Writes a file whole or not at all.
#pragma once

#include "support/files.h"

namespace wg {

// A full disk or a killed writer leaves what was there before. Throws Stop.
void replace_file(const Path& path, std::string_view content);

}  // namespace wg
