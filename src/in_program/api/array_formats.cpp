#include "in_program/api/array_formats.h"

#include <algorithm>

namespace wg::api {
namespace {

struct Format {
  CUarray_format type;
  int bits;
  cudaChannelFormatKind kind;
};

constexpr auto kFormats = std::to_array<Format>({
    {CU_AD_FORMAT_UNSIGNED_INT8, 8, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT16, 16, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_UNSIGNED_INT32, 32, cudaChannelFormatKindUnsigned},
    {CU_AD_FORMAT_SIGNED_INT8, 8, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT16, 16, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_SIGNED_INT32, 32, cudaChannelFormatKindSigned},
    {CU_AD_FORMAT_HALF, 16, cudaChannelFormatKindFloat},
    {CU_AD_FORMAT_FLOAT, 32, cudaChannelFormatKindFloat},
});

}  // namespace

sm::TexelLayout layout_of(const cudaChannelFormatDesc& format) {
  if (format.f > cudaChannelFormatKindNone)
    throw not_modelled(text("channel format kind {}", static_cast<int>(format.f)));
  const u8 channels = format.w != 0 ? 4 : format.y != 0 ? 2 : 1;
  const bool uniform =
      format.y == (channels >= 2 ? format.x : 0) && format.z == format.w && format.w == (channels == 4 ? format.x : 0);
  const bool known_size = format.x == 32 || format.x == 16 || (format.x == 8 && format.f != cudaChannelFormatKindFloat);
  require(uniform && known_size && format.f != cudaChannelFormatKindNone, cudaErrorInvalidChannelDescriptor);
  return {.kind = format.f == cudaChannelFormatKindFloat    ? sm::TexelLayout::Kind::kFloat
                  : format.f == cudaChannelFormatKindSigned ? sm::TexelLayout::Kind::kSigned
                                                            : sm::TexelLayout::Kind::kUnsigned,
          .channels = channels,
          .channel_bytes = static_cast<u8>(format.x / 8)};
}

cudaChannelFormatDesc format_of(CUarray_format type, unsigned channels) {
  if (type > CU_AD_FORMAT_FLOAT) throw not_modelled(text("array format {:#x}", static_cast<int>(type)));
  const auto* found = std::ranges::find(kFormats, type, &Format::type);
  require(found != kFormats.end() && (channels == 1 || channels == 2 || channels == 4));
  const int second = channels >= 2 ? found->bits : 0, later = channels == 4 ? found->bits : 0;
  return {found->bits, second, later, later, found->kind};
}

CUarray_format type_of(const sm::TexelLayout& texels) {
  return std::ranges::find_if(kFormats,
                              [&](const Format& format) {
                                return format.bits == 8 * texels.channel_bytes &&
                                       layout_of(format_of(format.type, 1)).kind == texels.kind;
                              })
      ->type;
}

const driver::Array& array_at(const void* handle) {
  context();
  return simulator().arrays.get(handle)->array;
}

}  // namespace wg::api
