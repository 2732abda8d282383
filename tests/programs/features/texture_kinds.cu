// Textures: filtered formats in 2D and 3D, layers, cubemaps, mipmaps, gather, pitch, borders and per-thread handles.
#include <algorithm>
#include <string>

#include "case.h"
#include "random_values.h"

constexpr int kSamples = 512;
using Texture = cudaTextureObject_t;

enum Fetch { k2D, k3D, kLayered1D, kLayered2D, kCube, kCubeLayered, kLod1D, kLod2D, kLod3D, kGatherX, kGatherZ };

// Each coordinate is in [-0.25, 1.25].
template <Fetch fetch>
__global__ void sample(const Texture* textures, int count, const float4* points, float4* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Texture t = textures[count == 1 ? 0 : i * 7 % count];
  const float4 p = points[i];
  if constexpr (fetch == k2D) out[i] = tex2D<float4>(t, p.x, p.y);
  if constexpr (fetch == k3D) out[i] = tex3D<float4>(t, p.x, p.y, p.z);
  if constexpr (fetch == kLayered1D) out[i] = tex1DLayered<float4>(t, p.x, i % 3);
  if constexpr (fetch == kLayered2D) out[i] = tex2DLayered<float4>(t, p.x, p.y, i % 3);
  if constexpr (fetch == kCube) out[i] = texCubemap<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f);
  if constexpr (fetch == kCubeLayered) out[i] = texCubemapLayered<float4>(t, p.x - 0.5f, p.y - 0.5f, p.z - 0.5f, i % 2);
  if constexpr (fetch == kLod1D) out[i] = tex1DLod<float4>(t, p.x, p.w * 3);
  if constexpr (fetch == kLod2D) out[i] = tex2DLod<float4>(t, p.x, p.y, p.w * 3);
  if constexpr (fetch == kLod3D) out[i] = tex3DLod<float4>(t, p.x, p.y, p.z, p.w * 3);
  if constexpr (fetch == kGatherX) out[i] = tex2Dgather<float4>(t, p.x, p.y, 0);
  if constexpr (fetch == kGatherZ) out[i] = tex2Dgather<float4>(t, p.x, p.y, 2);
}

// Every format has four channels.
struct Format {
  const char* name;
  int bits;
  cudaChannelFormatKind kind;
  Element element;
  cudaChannelFormatDesc channels() const { return {bits, bits, bits, bits, kind}; }
};
constexpr Format kFloat = {"f32", 32, cudaChannelFormatKindFloat, kF32};
constexpr Format kHalf = {"f16", 16, cudaChannelFormatKindFloat, kF16};
constexpr Format kUnorm8 = {"unorm8", 8, cudaChannelFormatKindUnsigned, kBits};
constexpr Format kSnorm8 = {"snorm8", 8, cudaChannelFormatKindSigned, kBits};
constexpr Format kUnorm16 = {"unorm16", 16, cudaChannelFormatKindUnsigned, kBits};
constexpr Format kSnorm16 = {"snorm16", 16, cudaChannelFormatKindSigned, kBits};

void fill(cudaArray_t array, const Format& format, cudaExtent extent, int level = 0) {
  Rng rng(47 + level);
  const size_t width = std::max<size_t>(extent.width >> level, 1), height = std::max<size_t>(extent.height >> level, 1);
  const size_t depth = std::max<size_t>(extent.depth >> level, 1), pitch = width * format.bits / 2;
  auto words = random_words(rng, format.element, pitch * height * depth / 4);
  cudaMemcpy3DParms copy = {};
  copy.srcPtr = make_cudaPitchedPtr(words.data(), pitch, width, height);
  copy.dstArray = array;
  copy.extent = {width, height, depth};
  copy.kind = cudaMemcpyHostToDevice;
  CHECK(cudaMemcpy3D(&copy));
}

cudaResourceDesc array(const Format& format, cudaExtent extent, unsigned flags = 0) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  const auto channels = format.channels();
  CHECK(cudaMalloc3DArray(&resource.res.array.array, &channels, extent, flags));
  fill(resource.res.array.array, format, extent);
  return resource;
}

cudaResourceDesc mipmaps(const Format& format, cudaExtent extent) {
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeMipmappedArray;
  const auto channels = format.channels();
  CHECK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &channels, extent, 4));
  for (int level = 0; level < 4; ++level) {
    cudaArray_t image;
    CHECK(cudaGetMipmappedArrayLevel(&image, resource.res.mipmap.mipmap, level));
    fill(image, format, extent, level);
  }
  return resource;
}

Texture make_texture(const cudaResourceDesc& resource, const Format& format, cudaTextureFilterMode filter,
                     cudaTextureAddressMode address = cudaAddressModeClamp,
                     cudaTextureFilterMode mip_filter = cudaFilterModePoint) {
  cudaTextureDesc sampling = {};
  for (auto& mode : sampling.addressMode) mode = address;
  for (int i = 0; i < 4; ++i) sampling.borderColor[i] = 0.1f + 0.27f * i;
  sampling.filterMode = filter;
  sampling.readMode = format.element == kBits ? cudaReadModeNormalizedFloat : cudaReadModeElementType;
  sampling.normalizedCoords = 1;
  sampling.mipmapFilterMode = mip_filter;
  sampling.maxMipmapLevelClamp = 3;
  Texture result;
  CHECK(cudaCreateTextureObject(&result, &resource, &sampling, nullptr));
  return result;
}

template <Fetch fetch>
void run(const std::string& name, const std::vector<Texture>& handles) {
  Rng rng(48);
  const auto coordinate = [&] { return rng.f32(-0.25f, 1.25f); };
  Buffer<float4> points(generate<float4>(kSamples, [&](size_t) {
    return float4{coordinate(), coordinate(), coordinate(), coordinate()};
  }));
  Buffer<float4> out(kSamples);
  Buffer<Texture> textures(handles);
  sample<fetch><<<kSamples / 128, 128>>>(textures, handles.size(), points, out);
  digest(name.c_str(), out);
  for (Texture handle : handles) CHECK(cudaDestroyTextureObject(handle));
}

int main() {
  constexpr auto kPoint = cudaFilterModePoint, kLinear = cudaFilterModeLinear;
  for (const Format& format : {kFloat, kHalf, kUnorm8, kSnorm8, kUnorm16, kSnorm16}) {
    const std::string name = format.name;
    const auto plane = array(format, {13, 9, 0}), volume = array(format, {7, 6, 5});
    run<k2D>(name + "_2d_point", {make_texture(plane, format, kPoint)});
    run<k2D>(name + "_2d_linear", {make_texture(plane, format, kLinear)});
    run<k3D>(name + "_3d_linear", {make_texture(volume, format, kLinear)});
    run<k2D>(name + "_border_colour_point", {make_texture(plane, format, kPoint, cudaAddressModeBorder)});
    run<k2D>(name + "_border_colour_linear", {make_texture(plane, format, kLinear, cudaAddressModeBorder)});
  }
  Rng rng(49);
  Buffer<uint32_t> rows(random_words(rng, kF32, 9 * 128));
  cudaResourceDesc pitched = {};
  pitched.resType = cudaResourceTypePitch2D;
  pitched.res.pitch2D = {rows.ptr, kFloat.channels(), 13, 9, 512};
  for (auto filter : {kPoint, kLinear}) {
    const std::string suffix = filter == kPoint ? "_point" : "_linear";
    const auto plain = [&](const cudaResourceDesc& resource) { return make_texture(resource, kFloat, filter); };
    run<k2D>("pitch_2d" + suffix, {plain(pitched)});
    run<k2D>("wrap_2d" + suffix, {make_texture(array(kFloat, {13, 9, 0}), kFloat, filter, cudaAddressModeWrap)});
    run<k3D>("mirror_3d" + suffix, {make_texture(array(kFloat, {7, 6, 5}), kFloat, filter, cudaAddressModeMirror)});
    run<kLayered1D>("layered_1d" + suffix, {plain(array(kFloat, {13, 0, 3}, cudaArrayLayered))});
    run<kLayered2D>("layered_2d" + suffix, {plain(array(kFloat, {13, 9, 3}, cudaArrayLayered))});
    run<kCube>("cubemap" + suffix, {plain(array(kFloat, {8, 8, 6}, cudaArrayCubemap))});
    run<kCubeLayered>("cubemap_layered" + suffix,
                      {plain(array(kFloat, {8, 8, 12}, cudaArrayCubemap | cudaArrayLayered))});
    for (auto mip_filter : {kPoint, kLinear}) {
      const std::string both = suffix + (mip_filter == kPoint ? "_mip_point" : "_mip_linear");
      const auto levels = [&](const Format& format, cudaExtent extent) {
        return make_texture(mipmaps(format, extent), format, filter, cudaAddressModeClamp, mip_filter);
      };
      run<kLod1D>("lod_1d" + both, {levels(kFloat, {32, 0, 0})});
      run<kLod2D>("lod_2d" + both, {levels(kFloat, {20, 16, 0})});
      run<kLod2D>("lod_2d_unorm8" + both, {levels(kUnorm8, {16, 16, 0})});
      run<kLod3D>("lod_3d" + both, {levels(kFloat, {8, 8, 8})});
    }
  }
  run<kGatherX>("gather_x_f32", {make_texture(array(kFloat, {13, 9, 0}, cudaArrayTextureGather), kFloat, kPoint)});
  run<kGatherZ>("gather_z_unorm8_wrap", {make_texture(array(kUnorm8, {13, 9, 0}, cudaArrayTextureGather), kUnorm8,
                                                      kPoint, cudaAddressModeWrap)});
  run<k2D>("per_thread_handles", generate<Texture>(5, [&](size_t i) {
             return make_texture(array(kFloat, {5 + i, 9, 0}), kFloat, kPoint);
           }));
}
