// printf, malloc, free, assert and cudaGraphSetConditional. Device code calls them by the ordinary convention:
// arguments from R4, result in R4.
#pragma once

#include "machine/sm/group.h"

namespace wg::sm {

bool is_system_call(u64 address);
// Runs the call for one thread, and returns the address that it goes back to.
u64 make_system_call(const Group& group, u64 address, size_t place);

}  // namespace wg::sm
