#include "code/binary/unpacking.h"

#include <lz4.h>
#include <zstd.h>

#include "support/text.h"

namespace wg::binary {
namespace {

constexpr std::string_view kPackedImage = "fat binary";
constexpr u64 kLargestImage = kGiB;

Bytes decompress(const Image& image, char* room) {
  const Bytes stored = image.stored;
  const u64 size = room_to_unpack(image);
  const u64 produced =
      image.compression == Compression::kZstd
          ? ZSTD_decompress(room, size, stored.data(), stored.size())
          : static_cast<u64>(LZ4_decompress_safe(as_text(stored).data(), room, static_cast<int>(stored.size()),
                                                 static_cast<int>(size)));
  if (produced != size) throw_corrupt(kPackedImage, text("its {} image does not decompress", image.name()));
  return as_bytes({room, size});
}

}  // namespace

// A wrong size must not cost a huge allocation: LZ4 expands 255-fold at most, and a zstd frame states its size.
u64 room_to_unpack(const Image& image) {
  if (image.compression == Compression::kNone) return 0;
  const Bytes stored = image.stored;
  const u64 stated = ZSTD_getFrameContentSize(stored.data(), stored.size());
  const bool plausible = image.compression == Compression::kLz4
                             ? image.unpacked_size <= 255 * stored.size()
                             : stated == image.unpacked_size || stated == ZSTD_CONTENTSIZE_UNKNOWN;
  if (!plausible || image.unpacked_size == 0 || image.unpacked_size > kLargestImage || stored.size() > kLargestImage) {
    throw_corrupt(kPackedImage, text("its {} image claims {} bytes once unpacked", image.name(), image.unpacked_size));
  }
  return image.unpacked_size;
}

Bytes unpack_into(const Image& image, char* room) {
  const Bytes content = image.compression == Compression::kNone ? image.stored : decompress(image, room);
  return image.kind == ImageKind::kPtx ? content.first(std::min(as_text(content).find('\0'), content.size())) : content;
}

}  // namespace wg::binary
