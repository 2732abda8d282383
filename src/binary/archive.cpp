#include "binary/archive.h"

#include <ar.h>

#include "binary/elf.h"
#include "support/text.h"

namespace wg::binary {

std::vector<Bytes> objects_in_archive(Bytes archive) {
  const ByteReader reader(archive, "static library");
  reader.require(as_text(archive).starts_with(ARMAG), "it does not start as an archive does");
  std::vector<Bytes> objects;
  for (u64 at = SARMAG; at < reader.size();) {
    const auto header = reader.at<ar_hdr>(at);
    const std::optional<u64> size = parse_unsigned(trim({header.ar_size, sizeof header.ar_size}));
    reader.require(size.has_value(), "a member has no size");
    const Bytes member = reader.slice(at + sizeof header, size.value_or(0));
    if (Elf::has_magic(member)) objects.push_back(member);
    at = round_up(at + sizeof header + member.size(), 2);
  }
  return objects;
}

}  // namespace wg::binary
