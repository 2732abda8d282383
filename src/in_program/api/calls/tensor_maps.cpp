// Tensor maps, for TMA.
#include "in_program/api/simulator.h"
#include "machine/sm/tensor_map.h"

namespace wg::api {
namespace {

using sm::TensorMap;

void require_of_packed_type(const TensorMap& map) {
  require(!map.fills_with_nan && map.sizes[0] % 2 == 0);
  if (!map.is_padded()) return;
  require(map.address % 32 == 0 && map.sizes[0] % 128 == 0 && map.box[0] == 128);
  for (const u64 stride : map.strides) require(stride % 32 == 0);
  require((map.swizzle == 0 || map.swizzle == 3) && !map.flips_halves());
  require(map.type == TensorMap::kPaddedU6 ? map.interleave == 0 : map.atom != TensorMap::Atom::k64);
}

// What the tiled and im2col modes share. `box` has `rank` entries.
TensorMap make_map(CUtensorMapDataType type, cuuint32_t rank, void* address, const cuuint64_t* sizes,
                   const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
                   CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                   CUtensorMapFloatOOBfill fill) {
  require(context().gpu().has_clusters(), cudaErrorNotSupported);
  const bool is_blackwell = context().gpu().sm >= 100;
  require(type <= (is_blackwell ? CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B : CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ));
  require(swizzle <= (is_blackwell ? CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B : CU_TENSOR_MAP_SWIZZLE_128B));
  require(sizes != nullptr && box != nullptr && steps != nullptr && (strides != nullptr || rank == 1));
  require(rank - 1 < TensorMap::kMaxRank && address_of(address) % 16 == 0 &&
          interleave <= CU_TENSOR_MAP_INTERLEAVE_32B);
  require(promotion <= CU_TENSOR_MAP_L2_PROMOTION_L2_256B && fill <= CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
  using enum TensorMap::Type;
  constexpr std::array kInApiOrder{kU8,  kU16,  kU32,    kS32, kU64,    kS64, kF16,      kF32,
                                   kF64, kBf16, kF32Ftz, kF32, kF32Ftz, kU4,  kPaddedU4, kPaddedU6};
  const unsigned span = std::min(swizzle, CU_TENSOR_MAP_SWIZZLE_128B);
  TensorMap map{address_of(address),
                rank,
                kInApiOrder[type],
                type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32 || type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ,
                fill != CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
                interleave,
                span,
                static_cast<TensorMap::Atom>(swizzle - span)};
  for (unsigned i = 0; i < rank; ++i) {
    map.strides[i] = i == 0 ? 0 : strides[i - 1];
    require((map.sizes[i] = sizes[i]) - 1 <= 0xffff'ffff && (map.box[i] = box[i]) - 1 < 256 &&
            (map.steps[i] = steps[i]) - 1 < 8);
    require(map.strides[i] % 16 == 0 && map.strides[i] <= low_mask(40));
  }
  if (map.is_packed()) require_of_packed_type(map);
  require(interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
          (box[0] * map.element_bits() % 128 == 0 && (map.swizzle == 0 || map.tile_row_bytes() <= 16U << map.swizzle)));
  require(!map.fills_with_nan || map.type >= kF16);
  return map;
}

u16 packed_corner(const TensorMap& map, const int* corner) {
  require(corner != nullptr);
  u64 packed = 0;
  for (unsigned dimension = 1; dimension + 1 < map.rank; ++dimension) {
    const int value = corner[dimension - 1];
    packed |= (static_cast<u64>(value) & low_mask(map.spatial_bits())) << (map.spatial_bits() * (dimension - 1));
    require(map.corner_in(low_word(packed), dimension) == value);
  }
  return static_cast<u16>(packed);
}

}  // namespace

WG_DRIVER(cuTensorMapEncodeTiled, CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
          const cuuint64_t* sizes, const cuuint64_t* strides, const cuuint32_t* box, const cuuint32_t* steps,
          CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
          CUtensorMapFloatOOBfill fill) {
  const TensorMap map = make_map(type, rank, address, sizes, strides, box, steps, interleave, swizzle, promotion, fill);
  require(result != nullptr);
  store(result, map.encode());
}

WG_DRIVER(cuTensorMapEncodeIm2col, CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
          const cuuint64_t* sizes, const cuuint64_t* strides, const int* lower_corner, const int* upper_corner,
          cuuint32_t channels, cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave,
          CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  const std::array<cuuint32_t, TensorMap::kMaxRank> box{channels, 1, 1, 1, 1};
  TensorMap map =
      make_map(type, rank, address, sizes, strides, box.data(), steps, interleave, swizzle, promotion, fill);
  require(result != nullptr && rank >= 3 && pixels - 1 < 1024);
  map.pixels = pixels;
  map.lower_corner = packed_corner(map, lower_corner);
  map.upper_corner = packed_corner(map, upper_corner);
  store(result, map.encode());
}

WG_DRIVER(cuTensorMapEncodeIm2colWide, CUtensorMap* result, CUtensorMapDataType type, cuuint32_t rank, void* address,
          const cuuint64_t* sizes, const cuuint64_t* strides, int lower_corner, int upper_corner, cuuint32_t channels,
          cuuint32_t pixels, const cuuint32_t* steps, CUtensorMapInterleave interleave, CUtensorMapIm2ColWideMode mode,
          CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion, CUtensorMapFloatOOBfill fill) {
  require(context().gpu().sm >= 100, cudaErrorNotSupported);
  const std::array<cuuint32_t, TensorMap::kMaxRank> box{channels, 1, 1, 1, 1};
  TensorMap map =
      make_map(type, rank, address, sizes, strides, box.data(), steps, interleave, swizzle, promotion, fill);
  require(result != nullptr && rank >= 3 && mode <= CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128);
  require(swizzle >= CU_TENSOR_MAP_SWIZZLE_64B && swizzle <= CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B);
  map.pixels = mode == CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128 ? 128 : pixels;
  require(map.pixels - 1 < 1024 && std::in_range<i16>(lower_corner) && std::in_range<i16>(upper_corner));
  require(lower_corner < static_cast<i64>(map.sizes[1]) + upper_corner);
  map.lower_corner = static_cast<u16>(lower_corner);
  map.upper_corner = static_cast<u16>(upper_corner);
  store(result, map.encode());
}

WG_DRIVER(cuTensorMapReplaceAddress, CUtensorMap* map, void* address) {
  require(context().gpu().has_clusters(), cudaErrorNotSupported);
  require(map != nullptr && address_of(address) % 16 == 0);
  store(map, address_of(address));
}

}  // namespace wg::api
