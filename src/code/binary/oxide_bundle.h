// The section .oxart, in which Rust's cuda-oxide embeds a bundle for each crate.
// The layout is that of its crate oxide-artifacts.
#pragma once

#include "code/binary/device_code.h"

namespace wg::binary {

// Adds a module for each bundle. Throws BadInput.
void read_oxide_section(const FileView& file, Bytes section, std::vector<Module>& modules);

}  // namespace wg::binary
