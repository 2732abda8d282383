// Tells whether the host has touched pinned or managed memory, without a signal and without changing a byte.
//
// Such memory is a file that is mapped twice, and the device uses only its own view. So a page that is dropped from
// the program's view comes back only when the host touches it, and the kernel's page map shows that.
#pragma once

#include "records/pointers.h"

namespace wg::capture {

// The kernel maps this much around a page that is read, so allocations must keep as far apart to be told apart.
constexpr u64 kFaultAroundBytes = 64 * kKiB;

void forget_host_touches(const records::Extent& allocation);
// True as well if that cannot be told.
bool has_host_touched(const records::Extent& allocation);

}  // namespace wg::capture
