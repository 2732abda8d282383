#include "code/binary/archive.h"

#include <ar.h>

#include "code/binary/elf.h"
#include "support/text.h"

namespace wg::binary {
namespace {

// A name ends in a slash. One too long for the header is "/" and its offset in the table of long names.
std::string_view member_name(std::string_view field, std::string_view long_names) {
  constexpr size_t kLongestName = 4096;
  const std::optional<u64> offset = field.starts_with('/') ? parse_unsigned(field.substr(1)) : std::nullopt;
  if (offset && *offset < long_names.size()) field = long_names.substr(*offset, kLongestName);
  field = field.substr(0, field.find('\n'));
  return field.substr(0, field.size() - (field.ends_with('/') ? 1 : 0));
}

// The index lists the offset of each symbol's member, so it tells when an archive was cut between two members.
void check_index(const ByteReader& index, u64 archive_size) {
  const auto big_endian = [&](u64 at) { return __builtin_bswap32(index.at<u32>(at)); };
  index.require(big_endian(0) == 0 || big_endian(u64{big_endian(0)} * 4) < archive_size,
                "its index names a member past its end");
}

}  // namespace

std::vector<ArchiveMember> members_of_archive(Bytes archive) {
  constexpr std::string_view kKind = "static library";
  const ByteReader reader(archive, kKind);
  reader.require(as_text(archive).starts_with(ARMAG), "it does not start as an archive does");
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  for (u64 at = SARMAG; at < reader.size();) {
    const auto header = reader.at<ar_hdr>(at);
    const std::optional<u64> size = parse_unsigned(trim({header.ar_size, sizeof header.ar_size}));
    reader.require(size.has_value(), "a member has no size");
    const std::string_view name = trim(as_text(reader.slice(at, sizeof header.ar_name)));
    const Bytes bytes = reader.slice(at + sizeof header, size.value_or(0));
    if (name == "/") {
      check_index(ByteReader(bytes, kKind), archive.size());
    } else if (name == "//") {
      long_names = as_text(bytes);
    } else if (name != "/SYM64/") {
      members.push_back({member_name(name, long_names), bytes});
    }
    at = round_up(at + sizeof header + bytes.size(), 2);
  }
  return members;
}

std::vector<Bytes> objects_in_archive(Bytes archive) {
  std::vector<Bytes> objects;
  for (const ArchiveMember& member : members_of_archive(archive)) {
    if (Elf::has_magic(member.bytes)) objects.push_back(member.bytes);
  }
  return objects;
}

}  // namespace wg::binary
