// The compute capability of a GPU that has no profile, from its name.
#pragma once

#include <string>
#include <string_view>

#include "support/bits.h"

namespace wg::gpus {

// Keeps letters and digits, in lower case, less the words that people add or leave out at will.
std::string simplified_name(std::string_view spelling);

// Takes a simplified name, as people or drivers write it. 0 if it is no product that is known.
u32 architecture_of_product(std::string_view name);

}  // namespace wg::gpus
