// Producer and consumer warps joined by cuda::barrier, cuda::pipeline and named barriers, and setmaxnreg.
// needs: sm_90a
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>

#include "case.h"

#pragma nv_diag_suppress static_var_with_dynamic_init

namespace cg = cooperative_groups;
using Barrier = cuda::barrier<cuda::thread_scope_block>;
constexpr int kTile = 128, kTiles = 11, kBlocks = 2;

__device__ const unsigned* tile_of(const unsigned* in, int tile) { return in + (blockIdx.x * kTiles + tile) * kTile; }

// One producer warp fills a ring of two tiles for four consumer warps.
template <bool bulk>
__global__ void barrier_ring(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned ring[2][kTile];
  __shared__ Barrier empty[2], full[2];
  if (threadIdx.x < 2) {
    init(&empty[threadIdx.x], blockDim.x);
    init(&full[threadIdx.x], blockDim.x);
    asm volatile("fence.proxy.async;" ::: "memory");
  }
  __syncthreads();
  if (threadIdx.x >= kTile) {
    for (int tile = 0; tile < kTiles; ++tile) {
      empty[tile % 2].arrive_and_wait();
      if (!bulk) {
        for (int i = threadIdx.x % 32; i < kTile; i += 32)
          cuda::memcpy_async(&ring[tile % 2][i], tile_of(in, tile) + i, cuda::aligned_size_t<4>(4), full[tile % 2]);
      } else if (threadIdx.x == kTile) {
        cuda::memcpy_async(ring[tile % 2], tile_of(in, tile), cuda::aligned_size_t<16>(kTile * 4), full[tile % 2]);
      }
      (void)full[tile % 2].arrive();
    }
    return;
  }
  for (Barrier& barrier : empty) (void)barrier.arrive();
  unsigned sum = 0;
  for (int tile = 0; tile < kTiles; ++tile) {
    full[tile % 2].arrive_and_wait();
    sum = sum * 31 + ring[tile % 2][(threadIdx.x * 5 + tile) % kTile];
    (void)empty[tile % 2].arrive();
  }
  out[blockIdx.x * kTile + threadIdx.x] = sum;
}

// The warps leave one by one, and the rest carry on with the same barrier.
__global__ void barrier_drop(const unsigned* in, unsigned* out) {
  __shared__ unsigned slots[kTile];
  __shared__ Barrier barrier;
  if (threadIdx.x == 0) init(&barrier, kTile);
  __syncthreads();
  unsigned value = tile_of(in, 0)[threadIdx.x];
  for (int round = 0; round <= threadIdx.x / 32; ++round) {
    slots[threadIdx.x] = value;
    barrier.arrive_and_wait();
    value = value * 7 + slots[kTile - 1 - threadIdx.x];
    barrier.wait(barrier.arrive());
  }
  barrier.arrive_and_drop();
  out[blockIdx.x * kTile + threadIdx.x] = value;
}

__global__ void partitioned_pipeline(const unsigned* in, unsigned* out) {
  __shared__ uint4 stages[3][kTile / 4];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 3> state;
  const bool producer = threadIdx.x >= kTile;
  auto pipeline = cuda::make_pipeline(cg::this_thread_block(), &state,
                                      producer ? cuda::pipeline_role::producer : cuda::pipeline_role::consumer);
  unsigned sum = 0;
  for (int tile = 0; tile < kTiles; ++tile) {
    if (producer) {
      const int lane = threadIdx.x % 32;
      pipeline.producer_acquire();
      cuda::memcpy_async(&stages[tile % 3][lane], reinterpret_cast<const uint4*>(tile_of(in, tile)) + lane,
                         cuda::aligned_size_t<16>(16), pipeline);
      pipeline.producer_commit();
    } else {
      pipeline.consumer_wait();
      sum = sum * 33 + reinterpret_cast<unsigned*>(stages[tile % 3])[threadIdx.x ^ 77];
      pipeline.consumer_release();
    }
  }
  if (!producer) out[blockIdx.x * kTile + threadIdx.x] = sum;
}

__device__ void arrive(int id) { asm volatile("bar.arrive %0, 256;" ::"r"(id) : "memory"); }
__device__ void wait_at(int id) { asm volatile("bar.sync %0, 256;" ::"r"(id) : "memory"); }

// A producer warpgroup feeds a consumer warpgroup, and may hand it registers. Barriers 1, 2 mean full and 3, 4 empty.
template <bool move_registers>
__global__ void __maxnreg__(96) named_barriers(const unsigned* in, unsigned* out) {
  __shared__ unsigned ring[2][kTile];
  if (threadIdx.x >= kTile) {
    if (move_registers) asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
#pragma unroll 1
    for (int tile = 0; tile < kTiles; ++tile) {
      if (tile >= 2) wait_at(3 + tile % 2);
      ring[tile % 2][threadIdx.x - kTile] = tile_of(in, tile)[threadIdx.x - kTile];
      arrive(1 + tile % 2);
    }
    return;
  }
  if (move_registers) asm volatile("setmaxnreg.inc.sync.aligned.u32 152;");
  constexpr int kSums = move_registers ? 104 : 8;
  unsigned sums[kSums] = {}, result = 0;
#pragma unroll 1
  for (int tile = 0; tile < kTiles; ++tile) {
    wait_at(1 + tile % 2);
#pragma unroll
    for (int i = 0; i < kSums; ++i) sums[i] = sums[i] * sums[i] + ring[tile % 2][(threadIdx.x + i) % kTile];
    if (tile + 2 < kTiles) arrive(3 + tile % 2);
  }
#pragma unroll
  for (unsigned sum : sums) result = result * 3 + sum;
  unsigned odd;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; bar.red.popc.u32 %0, 5, 128, p; }" : "=r"(odd) : "r"(result & 1));
  out[blockIdx.x * kTile + threadIdx.x] = result + odd;
}

void run(const char* name, void (*kernel)(const unsigned*, unsigned*), int threads) {
  Rng rng(52);
  Buffer<unsigned> in(generate<unsigned>(kBlocks * kTiles * kTile, [&](size_t) { return rng.u32(); })),
      out(kBlocks * kTile);
  kernel<<<kBlocks, threads>>>(in, out);
  digest(name, out);
}

int main() {
  run("barrier_ring_cp_async", barrier_ring<false>, kTile + 32);
  run("barrier_ring_bulk", barrier_ring<true>, kTile + 32);
  run("barrier_arrive_and_drop", barrier_drop, kTile);
  run("partitioned_pipeline", partitioned_pipeline, kTile + 32);
  run("named_barriers", named_barriers<false>, 2 * kTile);
  run("setmaxnreg", named_barriers<true>, 2 * kTile);
}
