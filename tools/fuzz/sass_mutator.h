// Changes SASS text so that it mostly stays SASS: other registers, extreme numbers, and other kernels' words and lines.
#pragma once

#include <string>

#include "support/bits.h"

namespace wg::fuzz {

// Now and then it leaves the text alone, and returns false.
bool mutate_sass(std::string& lines, u64 seed);

}  // namespace wg::fuzz
