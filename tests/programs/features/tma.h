// Tensor maps of small random tensors, and the barrier steps around a tiled copy.
#pragma once
#include <cuda.h>

#include <string>

#include "case.h"
#include "random_values.h"

constexpr int kTensorWords = 40 * 1024, kBoxWords = 2048;

struct Type {
  const char* name;
  CUtensorMapDataType code;
  unsigned bytes;
  Element element;
};
constexpr Type kTypeU8 = {"u8", CU_TENSOR_MAP_DATA_TYPE_UINT8, 1, kBits};
constexpr Type kTypeU16 = {"u16", CU_TENSOR_MAP_DATA_TYPE_UINT16, 2, kBits};
constexpr Type kTypeU32 = {"u32", CU_TENSOR_MAP_DATA_TYPE_UINT32, 4, kBits};
constexpr Type kTypeS32 = {"s32", CU_TENSOR_MAP_DATA_TYPE_INT32, 4, kBits};
constexpr Type kTypeU64 = {"u64", CU_TENSOR_MAP_DATA_TYPE_UINT64, 8, kBits};
constexpr Type kTypeS64 = {"s64", CU_TENSOR_MAP_DATA_TYPE_INT64, 8, kBits};
constexpr Type kTypeF16 = {"f16", CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, kF16};
constexpr Type kTypeBf16 = {"bf16", CU_TENSOR_MAP_DATA_TYPE_BFLOAT16, 2, kBf16};
constexpr Type kTypeF32 = {"f32", CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 4, kF32};
constexpr Type kTypeF64 = {"f64", CU_TENSOR_MAP_DATA_TYPE_FLOAT64, 8, kF64};
constexpr Type kTypeTf32 = {"tf32", CU_TENSOR_MAP_DATA_TYPE_TFLOAT32, 4, kF32};

struct Tiling {
  Type type;
  std::vector<cuuint64_t> size;
  std::vector<cuuint32_t> box;
  CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE;
  CUtensorMapFloatOOBfill fill = CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE;
  cuuint32_t step[5] = {1, 1, 1, 1, 1};

  unsigned box_bytes() const {
    unsigned bytes = type.bytes;
    for (size_t i = 0; i < box.size(); ++i) bytes *= (box[i] + step[i] - 1) / step[i];
    return bytes;
  }

  // Each dimension is followed by 16 bytes of padding.
  CUtensorMap map(void* data) const {
    void* encode;
    CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
    cuuint64_t pitch[5] = {};
    for (size_t i = 0; i < size.size(); ++i) pitch[i] = (i ? pitch[i - 1] : type.bytes) * size[i] + 16;
    CUtensorMap result;
    const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
        &result, type.code, size.size(), data, size.data(), pitch, box.data(), step, CU_TENSOR_MAP_INTERLEAVE_NONE,
        swizzle, CU_TENSOR_MAP_L2_PROMOTION_L2_128B, fill);
    CHECK(static_cast<cudaError_t>(status));
    return result;
  }
};

__device__ inline unsigned shared_address(const void* p) { return __cvta_generic_to_shared(p); }

// Marks every word of the box, so that gaps in a copy show, and makes the barrier expect the copy's bytes.
__device__ inline void prepare_load(uint32_t* box, uint64_t* barrier, unsigned bytes) {
  for (int i = threadIdx.x; i < kBoxWords; i += blockDim.x) box[i] = 0xabababab;
  if (threadIdx.x == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], 1; mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(
                     shared_address(barrier)),
                 "r"(bytes)
                 : "memory");
  }
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}

__device__ inline void finish_load(const uint32_t* box, uint64_t* barrier, uint32_t* out) {
  for (unsigned done = 0; !done;) {
    asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p; }"
                 : "=r"(done)
                 : "r"(shared_address(barrier))
                 : "memory");
  }
  for (int i = threadIdx.x; i < kBoxWords; i += blockDim.x) out[i] = box[i];
}

__device__ inline void prepare_store(uint32_t* box, const uint32_t* in) {
  for (int i = threadIdx.x; i < kBoxWords; i += blockDim.x) box[i] = in[i];
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
}

__device__ inline void finish_store() {
  asm volatile("cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;" ::: "memory");
}
