#include "code/binary/oxide_bundle.h"

#include <algorithm>
#include <array>

#include "code/binary/embedded.h"
#include "support/text.h"

namespace wg::binary {
namespace {

constexpr std::string_view kBundle = "cuda-oxide bundle", kBundleMagic = "OXIDEART";

// The crate's name and the target follow, then the payloads' records, then the entries'.
struct Header {
  std::array<char, 8> magic;
  u16 version, header_size;
  u32 size;
  u16 name_size, target_size, payload_count, entry_count;
  u64 options;
};

// An entry's record has no payload. Offsets count from the header.
struct Item {
  u16 kind, flags;
  u32 payload_offset, payload_size, name_offset;
  u16 name_size;
  std::array<u8, 6> unused;
};
static_assert(sizeof(Header) == 32 && sizeof(Item) == 24);

constexpr u16 kPtx = 0x100, kNvvmIr = 0x110, kLtoIr = 0x120, kCubin = 0x200, kKernelEntry = 1;

Module read_bundle(const ByteReader& bundle, const Header& header) {
  const u64 target_offset = u64{header.header_size} + header.name_size, first_item = target_offset + header.target_size;
  const auto item = [&](u64 index) { return bundle.at<Item>(first_item + index * sizeof(Item)); };
  const Target target = ptx_image(text(".target {}", as_text(bundle.slice(target_offset, header.target_size)))).target;

  // The loader takes the first of these that is there, and tries no other if that does not fit the GPU.
  for (const u16 kind : {kCubin, kPtx, kNvvmIr, kLtoIr}) {
    for (u64 i = 0; i < header.payload_count; ++i) {
      if (item(i).kind != kind) continue;
      const Bytes payload = bundle.slice(item(i).payload_offset, item(i).payload_size);
      const ImageKind image = kind == kCubin ? ImageKind::kCubin : kind == kPtx ? ImageKind::kPtx : ImageKind::kOther;
      Module module{.images = {{image, target, Compression::kNone, payload, payload.size()}}};
      u64 name_bytes = 0;
      for (u64 j = 0; image == ImageKind::kOther && j < header.entry_count; ++j) {
        const Item entry = item(header.payload_count + j);
        bundle.require((name_bytes += entry.name_size) <= bundle.size(), "its names overlap");
        if (entry.kind == kKernelEntry)
          module.kernels_in_ir.push_back(as_text(bundle.slice(entry.name_offset, entry.name_size)));
      }
      return module;
    }
  }
  throw_corrupt(kBundle, "it holds no payload of a known kind");
}

}  // namespace

void read_oxide_section(const FileView& file, Bytes section, std::vector<Module>& modules) {
  const ByteReader reader(section, kBundle);
  for (u64 at = 0; (at = as_text(section).find_first_not_of('\0', at)) != std::string_view::npos;) {
    const Bytes rest = section.subspan(at);
    // A layout that we do not know may still hold its code as it is.
    if (!as_text(rest).starts_with(kBundleMagic) || reader.at<Header>(at).version > 2) {
      const size_t before = modules.size();
      find_embedded(file, rest, modules);
      return reader.require(modules.size() > before, "it is of no known version, and holds no whole PTX or cubin");
    }
    const auto header = reader.at<Header>(at);
    reader.require(header.header_size >= sizeof header && header.size >= header.header_size, "its header is too short");
    modules.push_back(read_bundle(ByteReader(reader.slice(at, header.size), kBundle), header));
    at += header.size;
  }
}

}  // namespace wg::binary
