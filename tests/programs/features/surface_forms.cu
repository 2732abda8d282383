// Surface forms that only PTX reaches: reductions, stores that convert to the surface's format, and queries of size.
#include <algorithm>
#include <cstring>
#include <string>

#include "case.h"

constexpr int kWidth = 8;

struct Surface {
  cudaArray_t array;
  cudaSurfaceObject_t handle;
  std::vector<uint8_t> texels;
  cudaMemcpy3DParms copy = {};

  Surface(cudaChannelFormatDesc channels, size_t height, size_t depth, unsigned flags = 0) {
    CHECK(cudaMalloc3DArray(&array, &channels, {kWidth, height, depth}, cudaArraySurfaceLoadStore | flags));
    const size_t pitch = kWidth * (channels.x + channels.y + channels.z + channels.w) / 8;
    copy.extent = {kWidth, std::max<size_t>(height, 1), std::max<size_t>(depth, 1)};
    Rng rng(3);
    texels = generate<uint8_t>(pitch * copy.extent.height * copy.extent.depth, [&](size_t) { return rng.u32(); });
    cudaMemcpy3DParms upload = copy;
    upload.srcPtr = copy.dstPtr = make_cudaPitchedPtr(texels.data(), pitch, kWidth, copy.extent.height);
    upload.dstArray = copy.srcArray = array;
    upload.kind = cudaMemcpyHostToDevice;
    copy.kind = cudaMemcpyDeviceToHost;
    CHECK(cudaMemcpy3D(&upload));
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeArray;
    resource.res.array.array = array;
    CHECK(cudaCreateSurfaceObject(&handle, &resource));
  }
  ~Surface() {
    cudaDestroySurfaceObject(handle);
    cudaFreeArray(array);
  }
  const std::vector<uint8_t>& read() {
    CHECK(cudaMemcpy3D(&copy));
    return texels;
  }
};

// Defines a type that makes one reduction. %0 is the handle, %1 to %3 the place, and %4 and %5 a value in two sizes.
#define REDUCTION(Name, bytes, text)                                                                         \
  struct Name {                                                                                              \
    static constexpr int kStep = bytes;                                                                      \
    static __device__ void reduce(cudaSurfaceObject_t handle, int x, int y, int z, uint64_t value) {         \
      asm volatile(text ::"l"(handle), "r"(x), "r"(y), "r"(z), "r"(uint32_t(value)), "l"(value) : "memory"); \
    }                                                                                                        \
  }
#define LINE " [%0, {%1}], "
#define PLANE " [%0, {%1, %2}], "
#define VOLUME " [%0, {%1, %2, %3, %3}], "
REDUCTION(Add, 4, "sured.b.add.1d.u32.clamp" LINE "%4;");
REDUCTION(AddWide, 8, "sured.b.add.2d.u64.zero" PLANE "%5;");
REDUCTION(MinSigned, 4, "sured.b.min.2d.s32.clamp" PLANE "%4;");
REDUCTION(MaxUnsigned, 4, "sured.b.max.3d.u32.zero" VOLUME "%4;");
REDUCTION(MinWideSigned, 8, "sured.b.min.3d.s64.clamp" VOLUME "%5;");
REDUCTION(MaxWide, 8, "sured.b.max.1d.u64.zero" LINE "%5;");
REDUCTION(And, 4, "sured.b.and.3d.b32.clamp" VOLUME "%4;");
REDUCTION(Or, 4, "sured.b.or.2d.b32.zero" PLANE "%4;");
REDUCTION(AddTexel, 1, "sured.p.add.2d.b32.zero" PLANE "%4;");
REDUCTION(MinTexel, 1, "sured.p.min.2d.b32.clamp" PLANE "%4;");
REDUCTION(MaxWideTexel, 1, "sured.p.max.2d.b64.zero" PLANE "%5;");

// Two blocks visit every texel and a margin around them.
template <class Form>
__global__ void reduce(const cudaSurfaceObject_t* handles, const uint64_t* values) {
  const int i = ((blockIdx.x * blockDim.z + threadIdx.z) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  Form::reduce(handles[i], (int(threadIdx.x) - 1) * Form::kStep, int(threadIdx.y) - 1, int(threadIdx.z) - 1, values[i]);
}

template <class Form, class Texel>
void run_reduction(const char* name, size_t height, size_t depth) {
  Surface surface(cudaCreateChannelDesc<Texel>(), height, depth);
  const dim3 block(kWidth + 2, height == 0 ? 1 : height + 2, depth == 0 ? 1 : depth + 2);
  const size_t threads = 2 * block.x * block.y * block.z;
  Rng rng(4);
  const Buffer<uint64_t> values(generate<uint64_t>(threads, [&](size_t) { return rng.u64(); }));
  const Buffer<cudaSurfaceObject_t> handles(std::vector<cudaSurfaceObject_t>(threads, surface.handle));
  reduce<Form><<<2, block>>>(handles, values);
  digest(name, surface.read());
}

// Each row is stored with another number of channels.
__global__ void store_formatted(cudaSurfaceObject_t handle, const uint4* values) {
  const int x = threadIdx.x;
  const uint4 v = values[x];
  asm volatile("sust.p.2d.b32.trap [%0, {%1, 0}], %2;" ::"l"(handle), "r"(x), "r"(v.x));
  asm volatile("sust.p.2d.v2.b32.trap [%0, {%1, 1}], {%2, %3};" ::"l"(handle), "r"(x), "r"(v.x), "r"(v.y));
  asm volatile("sust.p.2d.v4.b32.trap [%0, {%1, 2}], {%2, %3, %4, %5};" ::"l"(handle), "r"(x), "r"(v.x), "r"(v.y),
               "r"(v.z), "r"(v.w));
}

void run_formatted_store(cudaChannelFormatKind kind, int bits, int channels) {
  // As floats: ties and near ties of FP16, its subnormals and overflow, infinities and NaNs.
  const std::vector<uint32_t> words{0,          1,          0x7f,       0x80,       0xff,       0x100,      0x7fff,
                                    0x8000,     0xffff,     0x10000,    0xffffffff, 0xffffff80, 0xffffff7f, 0xffff8000,
                                    0x80000000, 0x7fffffff, 0x3f801000, 0x3f803000, 0x3f801001, 0xbf801fff, 0x33000000,
                                    0x33c00000, 0x387fffff, 0x477fefff, 0x477ff000, 0xc7800000, 0x7f800000, 0xff800000,
                                    0x7f800001, 0x7fa02000, 0x00400000, 0x7f7fffff};
  Surface surface({bits, channels > 1 ? bits : 0, channels > 2 ? bits : 0, channels > 2 ? bits : 0, kind}, 3, 0);
  const Buffer<uint32_t> values(words);
  store_formatted<<<1, kWidth>>>(surface.handle, reinterpret_cast<const uint4*>(values.ptr));
  const std::vector<uint8_t>& texels = surface.read();
  std::printf("kind %d, %d x %d bits:", kind, channels, bits);
  for (size_t at = 0; at < texels.size(); at += bits / 8) {
    uint32_t element = 0;
    std::memcpy(&element, &texels[at], bits / 8);
    std::printf(" %x", element);
  }
  std::puts("");
}

__global__ void measure(cudaSurfaceObject_t handle, int* out) {
  asm("suq.width.b32 %0, [%3]; suq.height.b32 %1, [%3]; suq.depth.b32 %2, [%3];"
      : "=r"(out[0]), "=r"(out[1]), "=r"(out[2])
      : "l"(handle));
}

void print_size(size_t height, size_t depth, unsigned flags = 0) {
  const Surface surface(cudaCreateChannelDesc<float2>(), height, depth, flags);
  Buffer<int> size(3);
  measure<<<1, 1>>>(surface.handle, size);
  const std::vector<int> values = size.read();
  std::printf("size of %zu, %zu with flags %u: %dx%dx%d\n", height, depth, flags, values[0], values[1], values[2]);
}

int main() {
  run_reduction<Add, unsigned>("add", 0, 0);
  run_reduction<AddWide, uint2>("add wide", 5, 0);
  run_reduction<MinSigned, unsigned>("min signed", 5, 0);
  run_reduction<MaxUnsigned, int>("max unsigned", 5, 3);
  run_reduction<MinWideSigned, uint2>("min wide signed", 5, 3);
  run_reduction<MaxWide, int2>("max wide", 0, 0);
  run_reduction<And, unsigned>("and", 5, 3);
  run_reduction<Or, uint2>("or in wide texels", 5, 0);
  run_reduction<AddTexel, unsigned>("add texels", 5, 0);
  run_reduction<MinTexel, unsigned>("min unsigned texels", 5, 0);
  run_reduction<MinTexel, int>("min signed texels", 5, 0);
  run_reduction<MaxWideTexel, uint2>("max wide unsigned texels", 5, 0);
  run_reduction<MaxWideTexel, int2>("max wide signed texels", 5, 0);
  for (const auto kind : {cudaChannelFormatKindSigned, cudaChannelFormatKindUnsigned, cudaChannelFormatKindFloat}) {
    for (const int bits : {8, 16, 32}) {
      if (kind == cudaChannelFormatKindFloat && bits == 8) continue;
      run_formatted_store(kind, bits, 1);
      run_formatted_store(kind, bits, 4);
    }
  }
  print_size(0, 0);
  print_size(5, 0);
  print_size(5, 3);
  print_size(0, 3, cudaArrayLayered);
  print_size(5, 3, cudaArrayLayered);
  print_size(kWidth, 12, cudaArrayLayered | cudaArrayCubemap);
}
