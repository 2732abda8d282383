// TMA in im2col mode: padding, strides, filter offsets, columns that cross rows and images, multicast and stores.
// needs: sm_90
#include "tma.h"

// The dimensions are the channels, one to three of space, and the images.
struct Convolution {
  const char* name;
  Type type;
  std::vector<cuuint64_t> size;
  int lower[3], upper[3];
  unsigned channels, pixels;
  cuuint32_t step[5];
  CUtensorMapSwizzle swizzle;

  CUresult encode(CUtensorMap* map, void* data) const {
    void* function;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeIm2col", &function, 12000, cudaEnableDefault));
    cuuint64_t pitch[5] = {};
    for (size_t i = 0; i < size.size(); ++i) pitch[i] = (i ? pitch[i - 1] : type.bytes) * size[i] + 16;
    return reinterpret_cast<decltype(&cuTensorMapEncodeIm2col)>(function)(
        map, type.code, size.size(), data, size.data(), pitch, lower, upper, channels, pixels, step,
        CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  }
};

struct Start {
  int at[5];
  unsigned short offset[3];
};

#define LOAD(rank, options, coordinates, rest)                                                                    \
  asm volatile("cp.async.bulk.tensor." rank ".shared::cluster.global.im2col.mbarrier::complete_tx::bytes" options \
               " [%0], [%1, {" coordinates "}], [%2], " rest ";" ::"r"(shared_address(box)),                      \
               "l"(&map), "r"(shared_address(&barrier)), "r"(s.at[0]), "r"(s.at[1]), "r"(s.at[2]), "r"(s.at[3]),  \
               "r"(s.at[4]), "h"(s.offset[0]), "h"(s.offset[1]), "h"(s.offset[2]), "h"(first_block)               \
               : "memory")

__global__ void __cluster_dims__(1)
    load(const __grid_constant__ CUtensorMap map, int rank, bool multicast, Start s, unsigned bytes, uint32_t* out) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  __shared__ uint64_t barrier;
  const unsigned short first_block = 1;
  prepare_load(box, &barrier, bytes);
  if (threadIdx.x == 0) {
    if (rank == 3) LOAD("3d", "", "%3, %4, %5", "{%8}");
    if (rank == 4 && !multicast) LOAD("4d", "", "%3, %4, %5, %6", "{%8, %9}");
#if __CUDA_ARCH__ < 1200
    if (rank == 4 && multicast) LOAD("4d", ".multicast::cluster", "%3, %4, %5, %6", "{%8, %9}, %11");
#endif
    if (rank == 5) LOAD("5d", "", "%3, %4, %5, %6, %7", "{%8, %9, %10}");
  }
  finish_load(box, &barrier, out);
}

__global__ void store(const __grid_constant__ CUtensorMap map, Start s, const uint32_t* in) {
  __shared__ alignas(1024) uint32_t box[kBoxWords];
  prepare_store(box, in);
  if (threadIdx.x != 0) return;
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.im2col_no_offs.bulk_group [%1, {%2, %3, %4, %5}], [%0];" ::"r"(
          shared_address(box)),
      "l"(&map), "r"(s.at[0]), "r"(s.at[1]), "r"(s.at[2]), "r"(s.at[3])
      : "memory");
  finish_store();
}

int main() {
  Rng rng(7);
  const auto words = [&](size_t n) { return generate<uint32_t>(n, [&](size_t) { return rng.u32(); }); };
  Buffer<uint32_t> tensor(words(kTensorWords)), out(kBoxWords);
  constexpr auto kPlain = CU_TENSOR_MAP_SWIZZLE_NONE, kSwizzled = CU_TENSOR_MAP_SWIZZLE_128B;
  const Convolution cases[] = {
      {"line", kTypeU32, {8, 19, 4}, {-2}, {-1}, 8, 48, {1, 1, 1}, kPlain},
      {"dense", kTypeU32, {8, 7, 6, 3}, {0, 0}, {0, 0}, 8, 64, {1, 1, 1, 1}, kPlain},
      {"padded", kTypeF16, {64, 7, 6, 3}, {-1, -2}, {-1, 1}, 64, 64, {1, 1, 1, 1}, kSwizzled},
      {"strided", kTypeU16, {24, 11, 9, 3}, {-1, -2}, {-2, 0}, 16, 100, {1, 2, 3, 1}, kPlain},
      {"long", kTypeU8, {16, 9, 9, 5}, {1, 0}, {0, -1}, 16, 400, {1, 1, 1, 1}, kPlain},
      {"volume", kTypeU32, {4, 5, 4, 6, 3}, {-1, 0, -2}, {0, -1, -1}, 4, 128, {1, 1, 2, 2, 1}, kPlain},
  };
  CUtensorMap map;
  for (const Convolution& c : cases) {
    CHECK(static_cast<cudaError_t>(c.encode(&map, tensor)));
    const int rank = c.size.size();
    for (int trial = 0; trial < 6; ++trial) {
      Start s{{trial == 5 ? 16 / static_cast<int>(c.type.bytes) : 0}, {}};
      for (int i = 1; i < rank - 1; ++i) {
        s.at[i] = c.lower[i - 1] + (trial == 0 ? 0 : rng.below(3));
        s.offset[i - 1] = trial == 0 ? 0 : rng.below(4);
      }
      s.at[rank - 1] = trial % 3;
      load<<<1, 128>>>(map, rank, trial == 4, s, c.channels * c.pixels * c.type.bytes, out);
      digest((std::string(c.name) + "_" + std::to_string(trial)).c_str(), out);
    }
  }

  Buffer<uint32_t> source(words(kBoxWords));
  CHECK(static_cast<cudaError_t>(cases[1].encode(&map, tensor)));
  store<<<1, 128>>>(map, {{0, 3, 2, 0}}, source);
  digest("store", tensor);
  store<<<1, 128>>>(map, {{4, 1, 4, 2}}, source);
  digest("store_past_the_end", tensor);

  Convolution bad = cases[1];
  bad.pixels = 1025;
  std::printf("too_many_pixels %d\n", bad.encode(&map, tensor));
  bad = cases[1];
  bad.lower[0] = -129;
  std::printf("corner_out_of_range %d\n", bad.encode(&map, tensor));
}
