#include "code/binary/fat_binary.h"

namespace wg::binary {
namespace {

constexpr std::string_view kFatBinary = "fat binary";
constexpr u32 kMagic = 0xba55ed50;

struct ContainerHeader {
  u32 magic;
  u16 version, header_size;
  u64 entries_size;
};

struct EntryHeader {
  u16 kind, constant;
  u32 header_size;  // Often more than this structure.
  u64 padded_size;
  u32 compressed_size, options_offset;
  u16 minor_version, major_version;
  u32 sm, name_offset, name_size;
  u64 flags, reserved, unpacked_size;
};
static_assert(sizeof(EntryHeader) == 64);

constexpr u16 kPtxEntry = 1, kCubinEntry = 2, kLtoEntry = 8;
constexpr u64 kLz4Flag = 0x2000, kZstdFlag = 0x8000, kExactFlag = 0x10'0000, kFamilyFlag = 0x20'0000;

Image read_entry(const EntryHeader& entry, Bytes payload) {
  Image image{.target = {.sm = entry.sm}, .stored = payload, .unpacked_size = payload.size()};
  if (entry.kind == kPtxEntry) image.kind = ImageKind::kPtx;
  if (entry.kind == kCubinEntry) image.kind = ImageKind::kCubin;
  if ((entry.flags & kFamilyFlag) != 0) image.target.scope = Target::Scope::kFamily;
  if ((entry.flags & kExactFlag) != 0) image.target.scope = Target::Scope::kExact;
  if ((entry.flags & (kLz4Flag | kZstdFlag)) != 0) {
    image.compression = (entry.flags & kZstdFlag) != 0 ? Compression::kZstd : Compression::kLz4;
    image.stored = ByteReader(payload, kFatBinary).slice(0, entry.compressed_size);
    image.unpacked_size = entry.unpacked_size;
  }
  return image;
}

}  // namespace

bool is_fat_binary(Bytes bytes) { return bytes.size() >= sizeof kMagic && load<u32>(bytes.data()) == kMagic; }

FatBinary read_fat_binary(Bytes bytes) {
  const ByteReader reader(bytes, kFatBinary);
  const auto header = reader.at<ContainerHeader>(0);
  reader.require(header.magic == kMagic, "it does not start with the container's magic number");
  reader.require(header.header_size >= sizeof header, "its header is too short");
  const ByteReader entries(reader.slice(header.header_size, header.entries_size), kFatBinary);

  FatBinary result{.size = header.header_size + header.entries_size, .images = {}};
  for (u64 at = 0; at < entries.size();) {
    const auto entry = entries.at<EntryHeader>(at);
    entries.require(entry.header_size >= sizeof entry, "the header of an image is too short");
    result.images.push_back(read_entry(entry, entries.slice(at + entry.header_size, entry.padded_size)));
    result.has_unknown_kind |= result.images.back().kind == ImageKind::kOther && entry.kind != kLtoEntry;
    at += entry.header_size + entry.padded_size;
  }
  return result;
}

}  // namespace wg::binary
