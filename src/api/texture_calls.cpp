// Arrays, copies of boxes, textures and surfaces.
#include "api/transfers.h"

namespace wg::api {
namespace {

using driver::Extent;
using driver::Region;
using sm::TexelLayout;
using sm::TextureHeader;

TexelLayout layout_of(const cudaChannelFormatDesc& format) {
  if (format.f > cudaChannelFormatKindNone)
    throw not_modelled(text("channel format kind {}", static_cast<int>(format.f)));
  const u8 channels = format.w != 0 ? 4 : format.y != 0 ? 2 : 1;
  const bool uniform =
      format.y == (channels >= 2 ? format.x : 0) && format.z == format.w && format.w == (channels == 4 ? format.x : 0);
  const bool known_size = format.x == 32 || format.x == 16 || (format.x == 8 && format.f != cudaChannelFormatKindFloat);
  require(uniform && known_size && format.f != cudaChannelFormatKindNone, cudaErrorInvalidChannelDescriptor);
  return {.kind = format.f == cudaChannelFormatKindFloat    ? TexelLayout::Kind::kFloat
                  : format.f == cudaChannelFormatKindSigned ? TexelLayout::Kind::kSigned
                                                            : TexelLayout::Kind::kUnsigned,
          .channels = channels,
          .channel_bytes = static_cast<u8>(format.x / 8)};
}

template <class Handle>
Handle add_array(const cudaChannelFormatDesc* format, cudaExtent extent, unsigned levels, unsigned flags) {
  driver::Context& owner = context();
  TexelLayout layout = layout_of(out(format));
  layout.levels = static_cast<u8>(std::min(levels, 32U));
  if (flags >= cudaArrayColorAttachment) throw not_modelled(text("an array with flags {:#x}", flags));
  driver::Array array = driver::Array::allocate(owner, layout, {extent.width, extent.height, extent.depth}, flags);
  return simulator().arrays.add<Handle>(std::make_shared<ArrayObject>(ArrayObject{&owner, std::move(array), *format}));
}

void free_array(const void* handle) {
  context().synchronize();
  if (handle == nullptr) return;
  for (cudaArray_t level : simulator().arrays.get(handle)->levels) simulator().arrays.remove(level);
  simulator().arrays.remove(handle);
}

const driver::Array& array_at(const void* handle) {
  context();
  return simulator().arrays.get(handle)->array;
}

// With an array at either end, widths count its texels.
void copy_box(const cudaMemcpy3DParms* parameters, Order order) {
  const cudaMemcpy3DParms& given = out(parameters);
  cudaArray_t either = given.srcArray != nullptr ? given.srcArray : given.dstArray;
  const u64 unit = either != nullptr ? array_at(either).texels.texel_bytes() : 1;
  const Extent box{given.extent.width * unit, given.extent.height, given.extent.depth};
  const auto region = [&](cudaArray_t array, const cudaPitchedPtr& linear, const cudaPos& at) -> Region {
    require((array == nullptr) != (linear.ptr == nullptr));
    if (array != nullptr) return array_at(array).region({at.x * unit, at.y, at.z}, box);
    require(box.width <= linear.pitch || (box.height <= 1 && box.depth <= 1), cudaErrorInvalidPitchValue);
    require(box.depth <= 1 || box.height <= linear.ysize, cudaErrorInvalidPitchValue);
    return {address_of(linear.ptr) + at.x + (at.y + at.z * linear.ysize) * linear.pitch, linear.pitch,
            linear.pitch * linear.ysize};
  };
  const Region to = region(given.dstArray, given.dstPtr, given.dstPos),
               from = region(given.srcArray, given.srcPtr, given.srcPos);
  copy(to, from, box, Direction::of(given.kind), order);
}

TexelLayout texels_of(const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeArray) return array_at(resource.res.array.array).texels;
  if (resource.resType == cudaResourceTypeMipmappedArray) return array_at(resource.res.mipmap.mipmap).texels;
  const bool pitched = resource.resType == cudaResourceTypePitch2D;
  require(pitched || resource.resType == cudaResourceTypeLinear);
  const auto& plane = resource.res.pitch2D;
  const auto& line = resource.res.linear;
  TexelLayout texels = layout_of(pitched ? plane.desc : line.desc);
  const u64 width = pitched ? plane.width : line.sizeInBytes / texels.texel_bytes(),
            height = pitched ? plane.height : 1;
  texels.address = address_of(pitched ? plane.devPtr : line.devPtr);
  texels.pitch = pitched ? plane.pitchInBytes : line.sizeInBytes;
  require(width - 1 < (1U << 28) && height - 1 < 65000 && texels.address % 512 == 0 &&
          (!pitched || texels.pitch % 32 == 0));
  require(context().memory().find(texels.address) != nullptr);
  texels.width = low_word(width);
  texels.height = low_word(height);
  return texels;
}

TextureHeader header_of(const cudaResourceDesc& resource, const cudaTextureDesc& given) {
  TextureHeader header{.texels = texels_of(resource),
                       .normalized_coordinates = given.normalizedCoords != 0,
                       .normalized_values = given.readMode == cudaReadModeNormalizedFloat,
                       .linear = given.filterMode == cudaFilterModeLinear,
                       .linear_between_levels = given.mipmapFilterMode == cudaFilterModeLinear,
                       .border = std::to_array(given.borderColor),
                       .level_bias = given.mipmapLevelBias,
                       .lowest_level = given.minMipmapLevelClamp,
                       .highest_level = given.maxMipmapLevelClamp};
  for (size_t axis = 0; axis < 3; ++axis) {
    require(given.addressMode[axis] <= cudaAddressModeBorder);
    header.edges[axis] = static_cast<TextureHeader::Edge>(given.addressMode[axis]);
  }
  const bool is_float = header.texels.kind == TexelLayout::Kind::kFloat;
  require(!header.normalized_values || (!is_float && header.texels.channel_bytes < 4), cudaErrorInvalidNormSetting);
  require(!header.linear || is_float || header.normalized_values, cudaErrorInvalidFilterSetting);
  if (given.sRGB != 0) throw not_modelled("an sRGB texture");
  if (given.seamlessCubemap != 0) throw not_modelled("filtering across the faces of a cube map");
  return header;
}

}  // namespace

WG_PLAIN(cudaChannelFormatDesc, cudaCreateChannelDesc, int x, int y, int z, int w, cudaChannelFormatKind kind) {
  return {x, y, z, w, kind};
}
WG_RUNTIME(cudaMalloc3DArray, cudaArray_t* array, const cudaChannelFormatDesc* format, cudaExtent extent,
           unsigned flags) {
  out(array) = add_array<cudaArray_t>(format, extent, 1, flags);
}
WG_RUNTIME(cudaMallocArray, cudaArray_t* array, const cudaChannelFormatDesc* format, size_t width, size_t height,
           unsigned flags) {
  cudaMalloc3DArray_body(array, format, {width, height, 0}, flags);
}
WG_RUNTIME(cudaMallocMipmappedArray, cudaMipmappedArray_t* handle, const cudaChannelFormatDesc* format,
           cudaExtent extent, unsigned levels, unsigned flags) {
  out(handle) = add_array<cudaMipmappedArray_t>(format, extent, levels, flags);
  ArrayObject& whole = *simulator().arrays.get(*handle);
  for (unsigned index = 0; index < whole.array.texels.levels; ++index) {
    ArrayObject level{whole.context, whole.array, whole.format};
    const TexelLayout& texels = level.array.texels = whole.array.texels.level(index);
    level.array.declared = {texels.width, extent.height == 0 ? 0 : texels.height, extent.depth == 0 ? 0 : texels.depth};
    whole.levels.push_back(simulator().arrays.add<cudaArray_t>(std::make_shared<ArrayObject>(level)));
  }
}
WG_RUNTIME(cudaGetMipmappedArrayLevel, cudaArray_t* array, cudaMipmappedArray_const_t whole, unsigned level) {
  const std::vector<cudaArray_t>& levels = simulator().arrays.get(whole)->levels;
  require(level < levels.size());
  out(array) = levels[level];
}
WG_RUNTIME(cudaFreeArray, cudaArray_t array) { free_array(array); }
WG_RUNTIME(cudaFreeMipmappedArray, cudaMipmappedArray_t array) { free_array(array); }
WG_RUNTIME(cudaGetChannelDesc, cudaChannelFormatDesc* format, cudaArray_const_t array) {
  out(format) = simulator().arrays.get(array)->format;
}
WG_RUNTIME(cudaArrayGetInfo, cudaChannelFormatDesc* format, cudaExtent* extent, unsigned* flags, cudaArray_t handle) {
  const driver::Array& array = array_at(handle);
  if (format != nullptr) cudaGetChannelDesc_body(format, handle);
  if (extent != nullptr) *extent = {array.declared.width, array.declared.height, array.declared.depth};
  if (flags != nullptr) *flags = array.flags;
}

WG_RUNTIME(cudaMemcpy3D, const cudaMemcpy3DParms* parameters) { copy_box(parameters, kBlocking); }
WG_RUNTIME(cudaMemcpy3DAsync, const cudaMemcpy3DParms* parameters, cudaStream_t stream) {
  copy_box(parameters, {stream});
}
WG_RUNTIME(cudaMemcpy2DToArray, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
           size_t height, cudaMemcpyKind kind) {
  copy(array_at(to).region({x, y, 0}, {width, height}), region_at(from, pitch), {width, height}, Direction::of(kind),
       kBlocking);
}
WG_RUNTIME(cudaMemcpy2DToArrayAsync, cudaArray_t to, size_t x, size_t y, const void* from, size_t pitch, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy(array_at(to).region({x, y, 0}, {width, height}), region_at(from, pitch), {width, height}, Direction::of(kind),
       {stream});
}
WG_RUNTIME(cudaMemcpy2DFromArray, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
           size_t height, cudaMemcpyKind kind) {
  copy(region_at(to, pitch), array_at(from).region({x, y, 0}, {width, height}), {width, height}, Direction::of(kind),
       kBlocking);
}
WG_RUNTIME(cudaMemcpy2DFromArrayAsync, void* to, size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width,
           size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  copy(region_at(to, pitch), array_at(from).region({x, y, 0}, {width, height}), {width, height}, Direction::of(kind),
       {stream});
}
// These two run on from row to row, as the rows of an array here do.
WG_UNCHECKED(Api::kRuntime, "cudaMemcpyToArray", copy_to_array, cudaArray_t to, size_t x, size_t y, const void* from,
             size_t bytes, cudaMemcpyKind kind) {
  copy(array_at(to).region({x, y, 0}, {0}), region_at(from), {bytes}, Direction::of(kind), kBlocking);
}
WG_UNCHECKED(Api::kRuntime, "cudaMemcpyFromArray", copy_from_array, void* to, cudaArray_t from, size_t x, size_t y,
             size_t bytes, cudaMemcpyKind kind) {
  copy(region_at(to), array_at(from).region({x, y, 0}, {0}), {bytes}, Direction::of(kind), kBlocking);
}

WG_RUNTIME(cudaCreateTextureObject, cudaTextureObject_t* texture, const cudaResourceDesc* resource,
           const cudaTextureDesc* description, const cudaResourceViewDesc* view) {
  if (view != nullptr) throw not_modelled("a texture with a resource view");
  out(texture) = context().textures().add(header_of(out(resource), out(description)));
}
WG_RUNTIME(cudaCreateSurfaceObject, cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  require(out(resource).resType == cudaResourceTypeArray);
  out(surface) = context().textures().add({.texels = texels_of(*resource)});
}
WG_RUNTIME(cudaDestroyTextureObject, cudaTextureObject_t texture) {
  if (texture != 0) context().textures().remove(texture);
}
WG_RUNTIME(cudaDestroySurfaceObject, cudaSurfaceObject_t surface) { cudaDestroyTextureObject_body(surface); }

}  // namespace wg::api
