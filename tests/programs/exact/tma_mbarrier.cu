// TMA bulk and tiled copies completed through an mbarrier, with swizzles and out-of-bounds boxes.
// needs: sm_90
#include <cuda.h>
#include <cuda/ptx>

#include <string>

#include "case.h"

namespace ptx = cuda::ptx;
constexpr int kWidth = 100, kHeight = 37, kRows = 16, kThreads = 128;

__device__ void init_barrier(uint64_t* barrier) {
  if (threadIdx.x == 0) {
    ptx::mbarrier_init(barrier, 1);
    ptx::fence_proxy_async();
  }
  __syncthreads();
}

__device__ void expect_bytes(uint64_t* barrier, uint32_t bytes) {
  ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared, barrier, bytes);
}

// Loads each row, changes it, then either stores it or adds it to the output.
__global__ void bulk(const unsigned* in, unsigned* out, bool add) {
  __shared__ alignas(16) unsigned row[kWidth];
  __shared__ uint64_t barrier;
  init_barrier(&barrier);
  for (unsigned y = blockIdx.x, phase = 0; y < kHeight; y += gridDim.x, phase ^= 1) {
    if (threadIdx.x == 0) {
      expect_bytes(&barrier, sizeof row);
      ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, row, in + y * kWidth, sizeof row, &barrier);
    }
    while (!ptx::mbarrier_try_wait_parity(&barrier, phase)) {
    }
    if (threadIdx.x < kWidth) row[threadIdx.x] ^= threadIdx.x;
    ptx::fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) {
      unsigned* to = out + y * kWidth;
      if (add)
        ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared, ptx::op_add, to, row, sizeof row);
      else
        ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, to, row, sizeof row);
      ptx::cp_async_bulk_commit_group();
      ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
    }
    __syncthreads();
  }
}

// Loads a box that may overhang any edge, records its layout in shared memory, then stores it shifted.
__global__ void tiled(const __grid_constant__ CUtensorMap from, const __grid_constant__ CUtensorMap to, int columns,
                      unsigned* layout) {
  __shared__ alignas(1024) unsigned box[kRows * 32];
  __shared__ uint64_t barrier;
  init_barrier(&barrier);
  const int words = kRows * columns, x = blockIdx.x * columns, y = blockIdx.y * kRows;
  if (threadIdx.x == 0) {
    const int32_t corner[2] = {x - 4, y - 3};
    expect_bytes(&barrier, words * 4);
    ptx::cp_async_bulk_tensor(ptx::space_cluster, ptx::space_global, box, &from, corner, &barrier);
  }
  while (!ptx::mbarrier_try_wait_parity(&barrier, 0)) {
  }
  for (int i = threadIdx.x; i < words; i += kThreads)
    layout[(blockIdx.y * gridDim.x + blockIdx.x) * words + i] = box[i]++;
  ptx::fence_proxy_async();
  __syncthreads();
  if (threadIdx.x == 0) {
    const int32_t corner[2] = {x, y};
    ptx::cp_async_bulk_tensor(ptx::space_global, ptx::space_shared, &to, corner, box);
    ptx::cp_async_bulk_commit_group();
    ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
  }
}

CUtensorMap tensor_map(unsigned* data, unsigned columns, CUtensorMapSwizzle swizzle) {
  void* encode;
  CHECK(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault));
  const cuuint64_t size[] = {kWidth, kHeight}, pitch[] = {kWidth * 4};
  const cuuint32_t box[] = {columns, kRows}, step[] = {1, 1};
  CUtensorMap map;
  const CUresult status = reinterpret_cast<decltype(&cuTensorMapEncodeTiled)>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 2, data, size, pitch, box, step, CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
      CU_TENSOR_MAP_L2_PROMOTION_NONE, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  CHECK(static_cast<cudaError_t>(status));
  return map;
}

void run_tiled(const std::string& name, unsigned* in, unsigned columns, CUtensorMapSwizzle swizzle) {
  const dim3 grid((kWidth + columns - 1) / columns, (kHeight + kRows - 1) / kRows);
  Buffer<unsigned> out(kWidth * kHeight), layout(grid.x * grid.y * kRows * columns);
  tiled<<<grid, kThreads>>>(tensor_map(in, columns, swizzle), tensor_map(out, columns, swizzle), columns, layout);
  digest((name + "_load").c_str(), layout);
  digest((name + "_store").c_str(), out);
}

int main() {
  Rng rng(17);
  Buffer<unsigned> in(generate<unsigned>(kWidth * kHeight, [&](size_t) { return rng.u32(); })), out(in.size);
  bulk<<<5, kThreads>>>(in, out, false);
  digest("bulk_copy", out);
  bulk<<<5, kThreads>>>(in, out, true);
  digest("bulk_reduce", out);
  run_tiled("plain", in, 24, CU_TENSOR_MAP_SWIZZLE_NONE);
  run_tiled("swizzle_32", in, 8, CU_TENSOR_MAP_SWIZZLE_32B);
  run_tiled("swizzle_64", in, 16, CU_TENSOR_MAP_SWIZZLE_64B);
  run_tiled("swizzle_128", in, 32, CU_TENSOR_MAP_SWIZZLE_128B);
}
