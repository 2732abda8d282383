// Static libraries.
#pragma once

#include <vector>

#include "support/bytes.h"

namespace wg::binary {

// The ELF objects in an `ar` archive, as views into it. Throws BadInput.
std::vector<Bytes> objects_in_archive(Bytes archive);

}  // namespace wg::binary
