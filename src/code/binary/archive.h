// Static libraries.
#pragma once

#include <vector>

#include "support/bytes.h"

namespace wg::binary {

struct ArchiveMember {
  std::string_view name;
  Bytes bytes;
};

// The files in an `ar` archive, as views into it, without its own tables. Throws BadInput.
std::vector<ArchiveMember> members_of_archive(Bytes archive);

// The ELF objects in an `ar` archive, as views into it. Throws BadInput.
std::vector<Bytes> objects_in_archive(Bytes archive);

}  // namespace wg::binary
