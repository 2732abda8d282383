// How one process reaches another's memory: it opens the same file, by way of /proc. The files have no name, so nothing
// stays behind, however the processes end.
#pragma once

#include "support/bits.h"
#include "support/descriptor.h"

namespace wg::driver {

// It fits in a handle, and is good for as long as its process keeps the file open.
struct FileName {
  static FileName of(const Descriptor& file);

  bool is_own() const;
  // Not open if the file is gone.
  Descriptor open() const;
  auto operator<=>(const FileName&) const = default;

  i32 process = 0, descriptor = -1;
  u64 inode = 0;
};

// Empty, and in memory. Throws Error.
Descriptor make_shareable_file();

// False for one that has ended, whether or not its parent has waited for it.
bool is_running(i32 process);

}  // namespace wg::driver
