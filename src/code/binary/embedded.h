// Device code that a program carries as plain data and loads through the driver API: bin2c, #embed, include_str!.
#pragma once

#include "code/binary/device_code.h"

namespace wg::binary {

// Adds each whole fat binary, cubin and PTX module with a kernel in `data`. Anything less is taken for other data.
// Throws BadInput.
void find_embedded(const FileView& file, Bytes data, std::vector<Module>& modules);

}  // namespace wg::binary
