// Blackwell's forms of TMA and of bulk copies, each against a plain loop on the host. Prints the bytes that are wrong.
#include <cuda.h>

#include <cstdio>
#include <cstring>
#include <functional>
#include <string>

using Byte = unsigned char;
constexpr int kPitch = 256, kRows = 64, kTile = 4096;
constexpr Byte kUnwritten = 0xee;

enum Form { kTiled, kGather, kWide, kPair, kPairMulticast, kMulticast, kToNeighbour, kPixelMulticast, kBulkMulticast };
struct Copy {
  int at[5];
  unsigned bytes;  // That each mbarrier waits for.
};

#define LOAD(form, operands, ...) \
  asm volatile("cp.async.bulk" form ".mbarrier::complete_tx::bytes " operands ";" ::__VA_ARGS__ : "memory")

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }
__device__ void meet_cluster() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }
__device__ unsigned in_block(unsigned address, unsigned rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

template <Form kForm>
__device__ void issue(const CUtensorMap* map, const Byte* source, const int* at, unsigned tile, unsigned mbarrier) {
  const unsigned rank = blockIdx.x;
#define XY "r"(tile), "l"(map), "r"(at[0]), "r"(at[1]), "r"(mbarrier)
  if (kForm == kTiled) LOAD(".tensor.2d.shared::cta.global", "[%0], [%1, {%2, %3}], [%4]", XY);
  if (kForm == kGather) {
    LOAD(".tensor.2d.shared::cta.global.tile::gather4", "[%0], [%1, {%2, %3, %5, %6, %7}], [%4]", XY, "r"(at[2]),
         "r"(at[3]), "r"(at[4]));
  }
  if (kForm == kMulticast && rank == 1)
    LOAD(".tensor.2d.shared::cluster.global.multicast::cluster", "[%0], [%1, {%2, %3}], [%4], 15", XY);
  if (kForm == kPixelMulticast && rank == 0) {
    LOAD(".tensor.4d.shared::cluster.global.im2col.multicast::cluster", "[%0], [%1, {%2, %3, 0, 0}], [%4], {2, 1}, 15",
         XY);
  }
  if (kForm == kBulkMulticast && rank == 2) {
    LOAD(".shared::cluster.global.multicast::cluster", "[%0], [%1], 256, [%2], 15", "r"(tile), "l"(source),
         "r"(mbarrier));
  }
  if (kForm == kToNeighbour) {
    tile = in_block(tile, rank ^ 1), mbarrier = in_block(mbarrier, rank ^ 1);
    LOAD(".tensor.2d.shared::cluster.global", "[%0], [%1, {%2, %3}], [%4]", XY);
  }
#if __CUDA_ARCH__ < 1200
  if (kForm == kWide) {
    LOAD(".tensor.4d.shared::cluster.global.im2col::w", "[%0], [%1, {%2, %3, %5, %6}], [%4], {0, %7}", XY, "r"(at[2]),
         "r"(at[3]), "h"(static_cast<unsigned short>(at[4])));
  }
  if (kForm == kPair || kForm == kPairMulticast) mbarrier = in_block(mbarrier, rank & ~1U);
  if (kForm == kPair) LOAD(".tensor.2d.shared::cluster.global.cta_group::2", "[%0], [%1, {%2, %3}], [%4]", XY);
  if (kForm == kPairMulticast && rank < 2) {
    LOAD(".tensor.2d.shared::cluster.global.multicast::cluster.cta_group::2", "[%0], [%1, {%2, %3}], [%4], %5", XY,
         "h"(static_cast<unsigned short>(5 << rank)));
  }
#endif
}

// Each of the four blocks ends with the same tile. Of a pair, only the even block waits.
template <Form kForm>
__global__ __cluster_dims__(4) void load(const __grid_constant__ CUtensorMap map, const Byte* source, Copy copy,
                                         Byte* out) {
  __shared__ __align__(1024) Byte tile[kTile];
  __shared__ unsigned long long word;
  const unsigned mbarrier = shared_address(&word);
  for (int i = threadIdx.x; i < kTile; i += 32) tile[i] = kUnwritten;
  if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(mbarrier));
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async;" ::: "memory");
  meet_cluster();
  if (threadIdx.x == 0) {
    issue<kForm>(&map, source, copy.at, shared_address(tile), mbarrier);
    if ((kForm != kPair && kForm != kPairMulticast) || blockIdx.x % 2 == 0) {
      asm volatile(
          "{ .reg .pred p; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
          "again: mbarrier.try_wait.parity.shared.b64 p, [%0], 0; @!p bra again; }" ::"r"(mbarrier),
          "r"(copy.bytes)
          : "memory");
    }
  }
  meet_cluster();
  for (int i = threadIdx.x; i < kTile; i += 32) out[blockIdx.x * kTile + i] = tile[i];
}

__host__ __device__ Byte pattern(int i) { return i * 7 + i / 256 * 13 + 1; }

enum Store { kBox, kScatter, kMasked };
template <Store kStore>
__global__ void store(const __grid_constant__ CUtensorMap map, Byte* target, Copy copy) {
  __shared__ __align__(1024) Byte tile[kTile];
  for (int i = threadIdx.x; i < kTile; i += 32) tile[i] = pattern(i);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  if (threadIdx.x != 0) return;
  const int* at = copy.at;
#define STORE(text)                                                                                             \
  asm volatile("cp.async.bulk" text ::"l"(&map), "r"(shared_address(tile)), "r"(at[0]), "r"(at[1]), "r"(at[2]), \
               "r"(at[3]), "r"(at[4]), "l"(target)                                                              \
               : "memory")
  if (kStore == kBox) STORE(".tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];");
#if __CUDA_ARCH__ < 1200
  if (kStore == kScatter)
    STORE(".tensor.2d.global.shared::cta.tile::scatter4.bulk_group [%0, {%2, %3, %4, %5, %6}], [%1];");
#endif
  if (kStore == kMasked) STORE(".global.shared::cta.bulk_group.cp_mask [%7], [%1], 64, 0x80f3;");
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}

static Byte *tensor, *tiles;
static CUtensorMap map;

static CUresult encode(CUtensorMapDataType type, cuuint64_t columns, cuuint32_t box_columns, cuuint32_t box_rows,
                       CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE, int offset = 0) {
  const cuuint64_t sizes[] = {columns, kRows}, pitch = kPitch;
  const cuuint32_t box[] = {box_columns, box_rows}, steps[] = {1, 1};
  return cuTensorMapEncodeTiled(&map, type, 2, tensor + offset, sizes, &pitch, box, steps, {}, swizzle, {}, {});
}

static Byte element(int row, int byte) {
  return row >= 0 && row < kRows && byte < kPitch ? pattern(row * kPitch + byte) : 0;
}

// `expected` gives each of the tile's first `bytes`, or -1 for padding.
template <Form kForm>
static void try_load(const char* name, Copy copy, int bytes, const std::function<int(int)>& expected) {
  for (int i = 0; i < kRows * kPitch; ++i) tensor[i] = pattern(i);
  load<kForm><<<4, 32>>>(map, tensor, copy, tiles);
  if (const cudaError_t status = cudaDeviceSynchronize()) return void(std::printf("%s: error %d\n", name, status));
  int wrong = 0;
  for (int i = 0; i < 4 * kTile; ++i) {
    const int right = i % kTile < bytes ? expected(i % kTile) : kUnwritten;
    wrong += right >= 0 && tiles[i] != right;
  }
  std::printf("%s: %d\n", name, wrong);
}

template <Store kStore>
static void try_store(const char* name, Copy copy, const std::function<int(int row, int byte)>& expected) {
  std::memset(tensor, kUnwritten, kRows * kPitch);
  store<kStore><<<1, 32>>>(map, tensor, copy);
  if (const cudaError_t status = cudaDeviceSynchronize()) return void(std::printf("%s: error %d\n", name, status));
  int wrong = 0;
  for (int i = 0; i < kRows * kPitch; ++i) wrong += tensor[i] != expected(i / kPitch, i % kPitch);
  std::printf("%s: %d\n", name, wrong);
}

constexpr auto kBytes = CU_TENSOR_MAP_DATA_TYPE_UINT8, kFp4 = CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B,
               kPaddedFp4 = CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, kPaddedFp6 = CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B;
static int plain_box(int i) { return element(3 + i / 64, 32 + i % 64); }

static void clusters() {
  encode(kBytes, kPitch, 64, 8);
  try_load<kMulticast>("multicast", {{32, 3}, 512}, 512, plain_box);
  try_load<kToNeighbour>("neighbour", {{32, 3}, 512}, 512, plain_box);
  try_load<kBulkMulticast>("bulk multicast", {{}, 256}, 256, pattern);
  const cuuint64_t sizes[] = {64, 8, 2, 4}, strides[] = {kPitch, 8 * kPitch, 16 * kPitch};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  const int corner[] = {0, 0};
  cuTensorMapEncodeIm2col(&map, kBytes, 4, tensor, sizes, strides, corner, corner, 64, 4, steps, {}, {}, {}, {});
  try_load<kPixelMulticast>("pixel multicast", {{0, 1}, 256}, 256, [](int i) { return element(11 + i / 64, i % 64); });
}

static void pairs() {
  encode(kBytes, kPitch, 64, 8);
  try_load<kPair>("pair", {{32, 3}, 1024}, 512, plain_box);
  try_load<kPairMulticast>("pair multicast", {{32, 3}, 1024}, 512, plain_box);
}

static void rows() {
  encode(kBytes, kPitch, 64, 1);
  const Copy copy{{208, 9, 70, 2, 41}, 256};
  try_load<kGather>("gather", copy, 256, [&](int i) { return element(copy.at[1 + i / 64], 208 + i % 64); });
  try_store<kScatter>("scatter", copy, [&](int row, int byte) {
    for (int i = 0; i < 4; ++i) {
      if (row == copy.at[1 + i] && byte >= 208) return pattern(64 * i + byte - 208);
    }
    return kUnwritten;
  });
  try_store<kMasked>("masked", {}, [](int row, int byte) {
    return row == 0 && byte < 64 && (0x80f3 >> byte % 16 & 1) != 0 ? pattern(byte) : kUnwritten;
  });
  // Images of 8 by 2 pixels. The window runs from -1 to 6, and the filter's offset moves it right by 2.
  const cuuint64_t sizes[] = {64, 8, 2, 4}, strides[] = {kPitch, 8 * kPitch, 16 * kPitch};
  const cuuint32_t steps[] = {1, 1, 1, 1};
  cuTensorMapEncodeIm2colWide(&map, kBytes, 4, tensor, sizes, strides, -1, -1, 64, 16, steps, {},
                              CU_TENSOR_MAP_IM2COL_WIDE_MODE_W, CU_TENSOR_MAP_SWIZZLE_64B, {}, {});
  try_load<kWide>("wide", {{0, 3, 1, 1, 2}, 1024}, 1024, [](int i) {
    const int steps = i / 64 + 4, x = steps % 8 + 1, image = 1 + steps / 8;
    return x < 8 ? element(16 * image + 8 + x, (i % 64) ^ (i / 128 % 4 * 16)) : 0;
  });
}

static void atoms() {
  const auto try_atom = [](const char* name, CUtensorMapSwizzle swizzle, int atom, int flip) {
    encode(kBytes, kPitch, 128, 16, swizzle);
    const auto place = [=](int row, int byte) { return byte ^ (row % (128 / atom) * atom) ^ (row % 2 * flip); };
    try_load<kTiled>(name, {{16, 5}, 2048}, 2048,
                     [&](int i) { return element(5 + i / 128, 16 + place(i / 128, i % 128)); });
    if (flip != 0) return;
    try_store<kBox>(name, {}, [&](int row, int byte) {
      return row < 16 && byte < 128 ? pattern(128 * row + place(row, byte)) : kUnwritten;
    });
  };
  try_atom("32", CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, 32, 0);
  try_atom("32 flipped", CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B, 32, 8);
  try_atom("64", CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B, 64, 0);
}

static void packed() {
  encode(kFp4, 100, 64, 4);
  try_load<kTiled>("fp4", {{64, 62}, 128}, 128,
                   [](int i) { return i % 32 < 18 ? element(62 + i / 32, 32 + i % 32) : 0; });
  try_store<kBox>("fp4", {{64, 1}}, [](int row, int byte) {
    return row >= 1 && row < 5 && byte >= 32 && byte < 50 ? pattern(32 * (row - 1) + byte - 32) : kUnwritten;
  });
  for (const int payload : {8, 12}) {
    encode(payload == 8 ? kPaddedFp4 : kPaddedFp6, 256, 128, 8, CU_TENSOR_MAP_SWIZZLE_128B);
    try_load<kTiled>("padded", {{128, 60}, 64U * payload}, 1024, [&](int i) {
      const int row = i / 128, chunk = (i % 128 / 16) ^ row;
      return i % 16 < payload ? element(60 + row, (8 + chunk) * payload + i % 16) : -1;
    });
  }
  encode(kPaddedFp6, 256, 128, 2);
  try_store<kBox>("fp6", {}, [](int row, int byte) {
    int bits = 0;
    for (int i = 0; i < 8; ++i) bits |= (pattern(128 * row + (8 * byte + i) / 6) >> (8 * byte + i) % 6 & 1) << i;
    return row < 2 && byte < 96 ? bits : kUnwritten;
  });
}

static void encodings() {
  for (const CUresult status : {
           encode(kFp4, 256, 32, 1),
           encode(kBytes, 256, 128, 1, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B),
           encode(kFp4, 255, 32, 1),
           encode(kFp4, 256, 16, 1),
           encode(kPaddedFp4, 192, 128, 1),
           encode(kPaddedFp4, 256, 64, 1),
           encode(kPaddedFp4, 256, 128, 1, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B),
           encode(kPaddedFp6, 256, 128, 1, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B),
           encode(kPaddedFp6, 256, 128, 1, CU_TENSOR_MAP_SWIZZLE_NONE, 16),
           encode(kBytes, 256, 144, 1, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B),
       }) {
    std::printf("%d ", status);
  }
}

int main(int, char** arguments) {
  cudaMallocManaged(&tensor, kRows * kPitch);
  cudaMallocManaged(&tiles, 4 * kTile);
  const std::string name = arguments[1];
  if (name == "clusters") clusters();
  if (name == "pairs") pairs();
  if (name == "rows") rows();
  if (name == "atoms") atoms();
  if (name == "packed") packed();
  if (name == "encodings") encodings();
  if (name == "gather_of_a_tall_box") encode(kBytes, kPitch, 64, 4), try_load<kGather>("", {}, 0, pattern);
  if (name == "padded_off_its_boundary") encode(kPaddedFp4, 256, 128, 1), try_load<kTiled>("", {{32}}, 0, pattern);
  if (name == "store_of_padded_fp4") encode(kPaddedFp4, 256, 128, 1), try_store<kBox>("", {}, element);
}
