// What this process may do with its own memory.
#pragma once

#include "support/bits.h"

namespace wg {

enum class HostAccess : u8 { kRead, kReadAndWrite };

// False if a mapping in the range forbids it. Addresses with no mapping are left to the caller.
bool process_may_access(u64 address, u64 size, HostAccess access);

}  // namespace wg
