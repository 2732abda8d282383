// Texture and surface objects.
#include "in_program/api/array_formats.h"

namespace wg::api {
namespace {

using sm::TexelLayout;
using sm::TextureHeader;

// What an object was made from, for the program to read back.
struct Description {
  cudaResourceDesc resource{};
  cudaTextureDesc sampler{};
};

// By the context's number and the handle.
std::map<std::pair<u64, u64>, Description>& descriptions() {
  static auto* const all = new std::map<std::pair<u64, u64>, Description>;
  return *all;
}

// A primary context keeps its handle when it is reset, but gets a new legacy stream.
u64 context_number() { return context().legacy_stream().id(); }

std::pair<u64, u64> key_of(u64 handle) { return {context_number(), handle}; }

const Description& description_of(u64 handle) {
  const auto found = descriptions().find(key_of(handle));
  require(found != descriptions().end());
  return found->second;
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

using Shape = TextureHeader::Shape;

// A surface sees the faces of a cube as layers.
Shape surface_shape(const driver::Array& array) {
  if (array.texels.layered) return array.declared.height == 0 ? Shape::kLines : Shape::kPlanes;
  if (array.declared.depth != 0) return Shape::kVolume;
  return array.declared.height == 0 ? Shape::kLine : Shape::kPlane;
}

Shape texture_shape(const cudaResourceDesc& resource) {
  if (resource.resType == cudaResourceTypeLinear) return Shape::kLine;
  if (resource.resType == cudaResourceTypePitch2D) return Shape::kPlane;
  const driver::Array& array = resource.resType == cudaResourceTypeArray ? array_at(resource.res.array.array)
                                                                         : array_at(resource.res.mipmap.mipmap);
  if ((array.flags & cudaArrayCubemap) != 0)
    return (array.flags & cudaArrayLayered) != 0 ? Shape::kCubes : Shape::kCube;
  const Shape shape = surface_shape(array);
  return shape == Shape::kLine ? Shape::kPlane : shape;
}

TextureHeader header_of(const cudaResourceDesc& resource, const cudaTextureDesc& given) {
  TextureHeader header{.texels = texels_of(resource),
                       .shape = texture_shape(resource),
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

bool is_known_to_be_idle(const driver::Context& owner) {
  using Kind = driver::Stream::Kind;
  return std::ranges::all_of(std::array{Kind::kLegacy, Kind::kBlocking, Kind::kNonBlocking}, [&](Kind kind) {
    return std::ranges::all_of(owner.streams(kind), &driver::Stream::is_known_to_be_drained);
  });
}

// Programs, NVIDIA's samples among them, destroy an object as soon as they have launched the kernel that reads it. So
// its entry is not given to another until the host has waited for the GPU, or half of the pool is held back.
std::deque<u64>& held_back() {
  static auto* const by_context = new std::map<u64, std::deque<u64>>;
  return (*by_context)[context_number()];
}

void release_held_back() {
  const size_t most = is_known_to_be_idle(context()) ? 0 : sm::kTexturePoolEntries / 2;
  for (std::deque<u64>& handles = held_back(); handles.size() > most; handles.pop_front())
    context().textures().remove(handles.front());
}

u64 add_object(const TextureHeader& header, const cudaResourceDesc& resource, const cudaTextureDesc& sampler) {
  release_held_back();
  const u64 handle = context().textures().add(header);
  Description& kept = descriptions()[key_of(handle)] = {.sampler = sampler};
  // CUDA 12's struct ends with its largest member.
  kept.resource.resType = resource.resType;
  kept.resource.res.pitch2D = resource.res.pitch2D;
  return handle;
}

cudaResourceDesc resource_of(const CUDA_RESOURCE_DESC& given) {
  cudaResourceDesc resource{static_cast<cudaResourceType>(given.resType)};
  if (const auto& line = given.res.linear; given.resType == CU_RESOURCE_TYPE_LINEAR) {
    resource.res.linear = {pointer_to(line.devPtr), format_of(line.format, line.numChannels), line.sizeInBytes};
  } else if (const auto& plane = given.res.pitch2D; given.resType == CU_RESOURCE_TYPE_PITCH2D) {
    resource.res.pitch2D = {pointer_to(plane.devPtr), format_of(plane.format, plane.numChannels), plane.width,
                            plane.height, plane.pitchInBytes};
  } else {
    resource.res.array.array = reinterpret_cast<cudaArray_t>(given.res.array.hArray);
  }
  return resource;
}

// Without its flag, the driver API reads integers as fractions where it can.
cudaTextureDesc sampler_of(const CUDA_TEXTURE_DESC& given, const TexelLayout& texels) {
  const auto has = [&](unsigned flag) { return (given.flags & flag) != 0 ? 1 : 0; };
  const bool normalizes =
      has(CU_TRSF_READ_AS_INTEGER) == 0 && texels.kind != TexelLayout::Kind::kFloat && texels.channel_bytes < 4;
  cudaTextureDesc sampler{.filterMode = static_cast<cudaTextureFilterMode>(given.filterMode),
                          .readMode = normalizes ? cudaReadModeNormalizedFloat : cudaReadModeElementType,
                          .sRGB = has(CU_TRSF_SRGB),
                          .normalizedCoords = has(CU_TRSF_NORMALIZED_COORDINATES),
                          .maxAnisotropy = given.maxAnisotropy,
                          .mipmapFilterMode = static_cast<cudaTextureFilterMode>(given.mipmapFilterMode),
                          .mipmapLevelBias = given.mipmapLevelBias,
                          .minMipmapLevelClamp = given.minMipmapLevelClamp,
                          .maxMipmapLevelClamp = given.maxMipmapLevelClamp,
                          .disableTrilinearOptimization = has(CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION),
                          .seamlessCubemap = has(CU_TRSF_SEAMLESS_CUBEMAP)};
  std::memcpy(sampler.addressMode, given.addressMode, sizeof sampler.addressMode);
  std::ranges::copy(given.borderColor, sampler.borderColor);
  return sampler;
}

}  // namespace

WG_RUNTIME(cudaCreateTextureObject, cudaTextureObject_t* texture, const cudaResourceDesc* resource,
           const cudaTextureDesc* sampler, const cudaResourceViewDesc* view) {
  if (view != nullptr) throw not_modelled("a texture with a resource view");
  require(texture != nullptr);
  *texture = add_object(header_of(out(resource), out(sampler)), *resource, *sampler);
}
WG_DRIVER(cuTexObjectCreate, CUtexObject* texture, const CUDA_RESOURCE_DESC* given,
          const CUDA_TEXTURE_DESC* given_sampler, const CUDA_RESOURCE_VIEW_DESC* view) {
  const cudaResourceDesc resource = resource_of(out(given));
  const cudaTextureDesc sampler = sampler_of(out(given_sampler), texels_of(resource));
  cudaCreateTextureObject_body(texture, &resource, &sampler, reinterpret_cast<const cudaResourceViewDesc*>(view));
}
WG_RUNTIME(cudaCreateSurfaceObject, cudaSurfaceObject_t* surface, const cudaResourceDesc* resource) {
  require(surface != nullptr && out(resource).resType == cudaResourceTypeArray);
  const driver::Array& array = array_at(resource->res.array.array);
  *surface = add_object({.texels = array.texels, .shape = surface_shape(array)}, *resource, {});
}
WG_DRIVER(cuSurfObjectCreate, CUsurfObject* surface, const CUDA_RESOURCE_DESC* given) {
  const cudaResourceDesc resource = resource_of(out(given));
  cudaCreateSurfaceObject_body(surface, &resource);
}
WG_BOTH(cudaDestroyTextureObject, cuTexObjectDestroy, cudaTextureObject_t texture) {
  if (texture == 0) return;
  require(descriptions().erase(key_of(texture)) != 0);
  held_back().push_back(texture);
  release_held_back();
}
WG_BOTH(cudaDestroySurfaceObject, cuSurfObjectDestroy, cudaSurfaceObject_t surface) {
  cudaDestroyTextureObject_body(surface);
}

WG_RUNTIME(cudaGetTextureObjectResourceDesc, cudaResourceDesc* resource, cudaTextureObject_t texture) {
  out(resource) = description_of(texture).resource;
}
WG_AS(kRuntime, cudaGetSurfaceObjectResourceDesc, cudaGetTextureObjectResourceDesc_body);
WG_DRIVER(cuTexObjectGetResourceDesc, CUDA_RESOURCE_DESC* result, CUtexObject texture) {
  const cudaResourceDesc& resource = description_of(texture).resource;
  out(result) = {static_cast<CUresourcetype>(resource.resType)};
  if (resource.resType == cudaResourceTypeArray || resource.resType == cudaResourceTypeMipmappedArray) {
    result->res.array.hArray = reinterpret_cast<CUarray>(resource.res.array.array);
    return;
  }
  // A line's fields are the first of a plane's.
  const auto& plane = resource.res.pitch2D;
  const TexelLayout texels = layout_of(plane.desc);
  result->res.pitch2D = {address_of(plane.devPtr), type_of(texels), texels.channels, plane.width, plane.height,
                         plane.pitchInBytes};
}
WG_AS(kDriver, cuSurfObjectGetResourceDesc, cuTexObjectGetResourceDesc_body);
WG_RUNTIME(cudaGetTextureObjectTextureDesc, cudaTextureDesc* sampler, cudaTextureObject_t texture) {
  out(sampler) = description_of(texture).sampler;
}
WG_DRIVER(cuTexObjectGetTextureDesc, CUDA_TEXTURE_DESC* result, CUtexObject texture) {
  const auto& [resource, sampler] = description_of(texture);
  const bool reads_integers =
      sampler.readMode == cudaReadModeElementType && texels_of(resource).kind != TexelLayout::Kind::kFloat;
  out(result) = {.filterMode = static_cast<CUfilter_mode>(sampler.filterMode),
                 .flags = (reads_integers ? CU_TRSF_READ_AS_INTEGER : 0U) |
                          (sampler.normalizedCoords != 0 ? CU_TRSF_NORMALIZED_COORDINATES : 0U) |
                          (sampler.disableTrilinearOptimization != 0 ? CU_TRSF_DISABLE_TRILINEAR_OPTIMIZATION : 0U),
                 .maxAnisotropy = sampler.maxAnisotropy,
                 .mipmapFilterMode = static_cast<CUfilter_mode>(sampler.mipmapFilterMode),
                 .mipmapLevelBias = sampler.mipmapLevelBias,
                 .minMipmapLevelClamp = sampler.minMipmapLevelClamp,
                 .maxMipmapLevelClamp = sampler.maxMipmapLevelClamp};
  std::memcpy(result->addressMode, sampler.addressMode, sizeof sampler.addressMode);
  std::ranges::copy(sampler.borderColor, result->borderColor);
}

}  // namespace wg::api
