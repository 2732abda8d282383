// Counts, sizes and times, as a person is shown them.
#pragma once

#include <string>

#include "support/bits.h"

namespace wg {

// "1 kernel", "1,200 kernels".
std::string counted(u64 count, std::string_view noun);
// "512 B", "1.5 KiB".
std::string size_text(u64 bytes);
// "6.08 us".
std::string duration_text(double nanoseconds);

}  // namespace wg
