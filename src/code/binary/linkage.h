// What a program or a shared library asks of the dynamic loader.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "support/bytes.h"

namespace wg::binary {

struct Linkage {
  u16 machine = 0;
  bool is_program = false;
  std::string soname, rpath, runpath;
  std::vector<std::string> needed;
};

// Read from the segments, as the loader does, so a file needs no sections. Empty for any other kind of file. Throws
// BadInput.
std::optional<Linkage> read_linkage(Bytes file);

}  // namespace wg::binary
