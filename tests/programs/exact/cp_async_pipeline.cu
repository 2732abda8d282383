// Asynchronous global-to-shared copies: sizes, zero fill, commit groups, cuda::pipeline and cuda::barrier.
// needs: sm_80
#include <cooperative_groups.h>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda_pipeline.h>

#include "case.h"

#pragma nv_diag_suppress static_var_with_dynamic_init
namespace cg = cooperative_groups;
constexpr int kThreads = 64, kTiles = 7, kStages = 3, kWords = kThreads * 4, kBlocks = 3;

__device__ unsigned fold(unsigned sum, const unsigned* tile, int words) {
  for (int i = kThreads - 1 - threadIdx.x; i < words; i += kThreads) sum = sum * 31 + tile[i];
  return sum;
}

template <int bytes, int zero_fill>
__global__ void primitives(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned stages[kStages][kWords];
  in += blockIdx.x * kTiles * kWords;
  const int word = threadIdx.x * bytes / 4;
  unsigned sum = 0;
  for (int step = 0; step < kTiles + kStages - 1; ++step) {
    if (step < kTiles)
      __pipeline_memcpy_async(&stages[step % kStages][word], in + step * kWords + word, bytes, zero_fill);
    __pipeline_commit();
    __pipeline_wait_prior(kStages - 1);
    __syncthreads();
    if (step >= kStages - 1) sum = fold(sum, stages[(step + 1) % kStages], kThreads * bytes / 4);
    __syncthreads();
  }
  out[blockIdx.x * kThreads + threadIdx.x] = sum;
}

__global__ void block_pipeline(const unsigned* in, unsigned* out) {
  __shared__ alignas(16) unsigned stages[kStages][kWords];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, kStages> state;
  const auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  in += blockIdx.x * kTiles * kWords;
  unsigned sum = 0;
  for (int tile = 0, fetched = 0; tile < kTiles; ++tile) {
    for (; fetched < kTiles && fetched < tile + kStages; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % kStages], in + fetched * kWords,
                         cuda::aligned_size_t<16>(sizeof stages[0]), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum = fold(sum, stages[tile % kStages], kWords);
    pipeline.consumer_release();
  }
  out[blockIdx.x * kThreads + threadIdx.x] = sum;
}

__global__ void with_barrier(const unsigned* in, unsigned* out) {
  __shared__ unsigned tile[201];
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) init(&barrier, kThreads);
  __syncthreads();
  unsigned sum = 0;
  for (int step = 0; step < kTiles; ++step) {
    cuda::memcpy_async(cg::this_thread_block(), tile, in + (blockIdx.x * kTiles + step) * 201,
                       cuda::aligned_size_t<4>(sizeof tile), barrier);
    barrier.arrive_and_wait();
    sum = fold(sum, tile, 201);
    barrier.arrive_and_wait();
  }
  out[blockIdx.x * kThreads + threadIdx.x] = sum;
}

int main() {
  Rng rng(10);
  Buffer<unsigned> in(generate<unsigned>(kBlocks * kTiles * kWords, [&](size_t) { return rng.u32(); }));
  const auto run = [&](const char* name, void (*kernel)(const unsigned*, unsigned*)) {
    Buffer<unsigned> out(kBlocks * kThreads);
    kernel<<<kBlocks, kThreads>>>(in, out);
    digest(name, out);
  };
  run("copy_4", primitives<4, 0>);
  run("copy_8", primitives<8, 0>);
  run("copy_16", primitives<16, 0>);
  run("copy_16_zero_fill_4", primitives<16, 4>);
  run("copy_8_zero_fill_5", primitives<8, 5>);
  run("block_pipeline", block_pipeline);
  run("barrier", with_barrier);
}
