// Texture forms that only PTX or the sparse functions reach: queries of size, loads from a level, texel offsets,
// residency and halves. Each runs with a handle that the warp shares and with one for each thread, as the operands then
// lie elsewhere.
#include <string>

#include "case.h"

constexpr int kThreads = 64;

struct Shape {
  const char* name;
  cudaExtent extent;
  unsigned flags = 0, levels = 1;
};

struct Texture {
  cudaMipmappedArray_t array;
  cudaTextureObject_t handle;

  Texture(const Shape& shape, cudaTextureFilterMode filter, cudaTextureAddressMode edge, bool normalized) {
    const auto channels = cudaCreateChannelDesc<float4>();
    CHECK(cudaMallocMipmappedArray(&array, &channels, shape.extent, shape.levels, shape.flags));
    Rng rng(7);
    cudaArray_t first = nullptr;
    for (unsigned level = 0; level < shape.levels; ++level) {
      cudaMemcpy3DParms copy = {};
      CHECK(cudaGetMipmappedArrayLevel(&copy.dstArray, array, level));
      if (level == 0) first = copy.dstArray;
      CHECK(cudaArrayGetInfo(nullptr, &copy.extent, nullptr, copy.dstArray));
      cudaExtent& size = copy.extent;
      size = {size.width, std::max<size_t>(size.height, 1), std::max<size_t>(size.depth, 1)};
      auto texels = generate<float>(4 * size.width * size.height * size.depth, [&](size_t) { return rng.f32(-9, 9); });
      copy.srcPtr = make_cudaPitchedPtr(texels.data(), size.width * sizeof(float4), size.width, size.height);
      copy.kind = cudaMemcpyHostToDevice;
      CHECK(cudaMemcpy3D(&copy));
    }
    cudaResourceDesc resource = {};
    resource.resType = shape.levels > 1 ? cudaResourceTypeMipmappedArray : cudaResourceTypeArray;
    if (shape.levels > 1) resource.res.mipmap.mipmap = array;
    if (shape.levels == 1) resource.res.array.array = first;
    cudaTextureDesc description = {};
    description.filterMode = filter;
    for (auto& mode : description.addressMode) mode = edge;
    description.normalizedCoords = normalized;
    description.maxMipmapLevelClamp = shape.levels - 1;
    CHECK(cudaCreateTextureObject(&handle, &resource, &description, nullptr));
  }
  ~Texture() {
    cudaDestroyTextureObject(handle);
    cudaFreeMipmappedArray(array);
  }
};

__global__ void measure(cudaTextureObject_t shared, const cudaTextureObject_t* own, int* sizes) {
  const int level = int(threadIdx.x) - 1;
  int* out = sizes + 3 * threadIdx.x;
  if (level < 0) {
    asm("txq.width.b32 %0, [%3]; txq.height.b32 %1, [%3]; txq.depth.b32 %2, [%3];"
        : "=r"(out[0]), "=r"(out[1]), "=r"(out[2])
        : "l"(shared));
  } else {
    asm("txq.level.width.b32 %0, [%3], %4; txq.level.height.b32 %1, [%3], %4; txq.level.depth.b32 %2, [%3], %4;"
        : "=r"(out[0]), "=r"(out[1]), "=r"(out[2])
        : "l"(own[threadIdx.x]), "r"(level));
  }
}

void print_sizes(const char* name, cudaTextureObject_t handle) {
  constexpr int kAsking = 7;
  Buffer<cudaTextureObject_t> handles(std::vector<cudaTextureObject_t>(kAsking, handle));
  Buffer<int> sizes(3 * kAsking);
  measure<<<1, kAsking>>>(handle, handles, sizes);
  const std::vector<int> values = sizes.read();
  std::printf("size of %s:", name);
  for (int i = 0; i < 3 * kAsking; i += 3) std::printf(" %dx%dx%d", values[i], values[i + 1], values[i + 2]);
  std::puts("");
}

void print_sizes_of_plain_memory() {
  Buffer<float> memory(64 * 128);
  cudaResourceDesc linear = {}, pitched = {};
  linear.resType = cudaResourceTypeLinear;
  linear.res.linear = {memory.ptr, cudaCreateChannelDesc<float>(), 1000 * sizeof(float)};
  pitched.resType = cudaResourceTypePitch2D;
  pitched.res.pitch2D = {memory.ptr, cudaCreateChannelDesc<float>(), 100, 50, 512};
  for (const cudaResourceDesc& resource : {linear, pitched}) {
    const cudaTextureDesc description = {};
    cudaTextureObject_t handle;
    CHECK(cudaCreateTextureObject(&handle, &resource, &description, nullptr));
    print_sizes(resource.resType == cudaResourceTypeLinear ? "linear" : "pitched", handle);
    CHECK(cudaDestroyTextureObject(handle));
  }
}

struct Point {
  float x, y, z, level;
  int column, row, layer, dx, dy, dz;
};

// Defines a type that makes one fetch. %0 to %3 are the texel, %4 says whether it is resident, and %5 is the handle.
// %6 to %15 are the fields of a Point.
#define FETCH(Name, text)                                                                                             \
  struct Name {                                                                                                       \
    static __device__ void fetch(cudaTextureObject_t handle, const Point& at, uint32_t* out) {                        \
      asm("{ .reg .pred p; .reg .f32 g; setp.ne.u32 p, 0, 0; mov.f32 g, 0f3c000000; " text " selp.b32 %4, 1, 0, p; }" \
          : "+r"(out[0]), "+r"(out[1]), "+r"(out[2]), "+r"(out[3]), "=r"(out[4])                                      \
          : "l"(handle), "f"(at.x), "f"(at.y), "f"(at.z), "f"(at.level), "r"(at.column), "r"(at.row), "r"(at.layer),  \
            "r"(at.dx), "r"(at.dy), "r"(at.dz));                                                                      \
    }                                                                                                                 \
  }
#define TEXEL " {%0, %1, %2, %3}"
FETCH(Offset1d, "tex.1d.v4.f32.f32" TEXEL ", [%5, {%6}], {%13};");
FETCH(Offset2d, "tex.2d.v4.f32.f32" TEXEL ", [%5, {%6, %7}], {%13, %14};");
FETCH(Offset3d, "tex.3d.v4.f32.f32" TEXEL ", [%5, {%6, %7, %8, %8}], {%13, %14, %15, %15};");
FETCH(OffsetLayered, "tex.a2d.v4.f32.f32" TEXEL ", [%5, {%12, %6, %7, %7}], {%13, %14};");
FETCH(OffsetLevel, "tex.level.2d.v4.f32.f32" TEXEL ", [%5, {%6, %7}], %9, {%13, %14};");
FETCH(OffsetLoad, "tex.2d.v4.f32.s32" TEXEL ", [%5, {%10, %11}], {%13, %14};");
FETCH(LoadLevel, "tex.level.2d.v4.f32.s32" TEXEL ", [%5, {%10, %14}], %12;");
FETCH(LoadAnyLevel, "tex.level.2d.v4.f32.s32" TEXEL ", [%5, {%12, %12}], %13;");
FETCH(LoadLevel3d, "tex.level.3d.v4.f32.s32" TEXEL ", [%5, {%13, %11, %15, %15}], 0;");
FETCH(LoadLevelLayered, "tex.level.a2d.v4.f32.s32" TEXEL ", [%5, {%11, %10, %14, %14}], 0, {%13, %15};");
FETCH(GradientLines, "tex.grad.a1d.v4.f32.f32" TEXEL ", [%5, {%12, %6}], {g}, {g};");
FETCH(OffsetGather, "tld4.g.2d.v4.f32.f32" TEXEL ", [%5, {%6, %7}], {%13, %14};");
FETCH(Gradient, "tex.grad.2d.v4.f32.f32" TEXEL ", [%5, {%6, %7}], {g, g}, {g, g};");
FETCH(GradientLayered, "tex.grad.a2d.v4.f32.f32" TEXEL ", [%5, {%12, %6, %7, %7}], {g, g}, {g, g};");
FETCH(OffsetGradient, "tex.grad.2d.v4.f32.f32" TEXEL ", [%5, {%6, %7}], {g, g}, {g, g}, {%13, %14};");
FETCH(OffsetGradientLayered, "tex.grad.a2d.v4.f32.f32" TEXEL ", [%5, {%12, %6, %7, %7}], {g, g}, {g, g}, {%13, %14};");
FETCH(Resident, "tex.2d.v4.f32.f32" TEXEL "|p, [%5, {%6, %7}];");
FETCH(ResidentGather, "tld4.r.2d.v4.f32.f32" TEXEL "|p, [%5, {%6, %7}];");
FETCH(Halves, "tex.2d.v2.f16x2.f32 {%0, %1}, [%5, {%6, %7}];");

template <class Form, bool kOwnHandles>
__global__ void fetch(cudaTextureObject_t shared, const cudaTextureObject_t* own, const Point* points, uint32_t* out) {
  uint32_t texel[5] = {};
  Form::fetch(kOwnHandles ? own[threadIdx.x] : shared, points[threadIdx.x], texel);
  for (int i = 0; i < 5; ++i) out[5 * threadIdx.x + i] = texel[i];
}

template <class Form>
void run(const std::string& name, const Shape& shape) {
  for (const auto edge : {cudaAddressModeClamp, cudaAddressModeWrap, cudaAddressModeBorder}) {
    for (const auto filter : {cudaFilterModePoint, cudaFilterModeLinear}) {
      const bool normalized = edge == cudaAddressModeWrap || shape.levels > 1;
      const Texture texture(shape, filter, edge, normalized);
      Rng rng(8);
      const Buffer<Point> points(generate<Point>(kThreads, [&](size_t) {
        const auto along = [&](size_t size) { return rng.f32(-0.2, 1.2) * (normalized ? 1 : size); };
        const auto offset = [&] { return int(rng.below(16)) - 8; };
        return Point{along(shape.extent.width),
                     along(shape.extent.height),
                     along(shape.extent.depth),
                     rng.f32(0, 3),
                     int(rng.below(24)),
                     int(rng.below(14)),
                     int(rng.below(3)),
                     offset(),
                     offset(),
                     offset()};
      }));
      const Buffer<cudaTextureObject_t> handles(std::vector<cudaTextureObject_t>(kThreads, texture.handle));
      Buffer<uint32_t> texels(2 * 5 * kThreads);
      fetch<Form, false><<<1, kThreads>>>(texture.handle, handles, points, texels);
      fetch<Form, true><<<1, kThreads>>>(texture.handle, handles, points, texels.ptr + 5 * kThreads);
      digest((name + " edge " + std::to_string(edge) + " filter " + std::to_string(filter)).c_str(), texels);
    }
  }
}

int main() {
  const Shape line{"1D", {21, 0, 0}}, plane{"2D", {21, 12, 0}}, volume{"3D", {21, 12, 10}};
  const Shape lines{"1D layers", {21, 0, 3}, cudaArrayLayered};
  const Shape layers{"2D layers", {21, 12, 3}, cudaArrayLayered}, mipmap{"2D mipmap", {21, 12, 0}, 0, 4};
  for (const Shape& shape :
       {line, plane, volume, layers, mipmap, lines, Shape{"3D mipmap", {21, 12, 10}, 0, 3},
        Shape{"layered mipmap", {21, 12, 3}, cudaArrayLayered, 3}, Shape{"cube", {8, 8, 6}, cudaArrayCubemap},
        Shape{"cubes", {8, 8, 18}, cudaArrayCubemap | cudaArrayLayered}}) {
    print_sizes(shape.name, Texture(shape, cudaFilterModePoint, cudaAddressModeClamp, true).handle);
  }
  print_sizes_of_plain_memory();
  run<Offset1d>("offset 1D", line);
  run<Offset2d>("offset 2D", plane);
  run<Offset3d>("offset 3D", volume);
  run<OffsetLayered>("offset in layers", layers);
  run<OffsetLevel>("offset in levels", mipmap);
  run<OffsetLoad>("offset load", plane);
  run<LoadLevel>("load from a level", mipmap);
  run<LoadAnyLevel>("load from any level", mipmap);
  run<LoadLevel3d>("load from a level in 3D", volume);
  run<LoadLevelLayered>("load from a level in layers", layers);
  run<GradientLines>("gradient in 1D layers", lines);
  run<OffsetGather>("offset gather", plane);
  run<Gradient>("gradient", plane);
  run<GradientLayered>("gradient in layers", layers);
  run<OffsetGradient>("offset gradient", plane);
  run<OffsetGradientLayered>("offset gradient in layers", layers);
  run<Resident>("resident", plane);
  run<ResidentGather>("resident gather", plane);
  run<Halves>("halves", plane);
}
