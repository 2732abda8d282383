// Nucleus (top-p) token sampling with CUB's block load, reduce, radix sort and scan.
#include <cub/block/block_load.cuh>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_reduce.cuh>
#include <cub/block/block_scan.cuh>

#include "case.h"

constexpr int kThreads = 128, kItems = 8, kVocabulary = 1000, kRows = 8;

struct Larger {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

__global__ void sample(const float* logits, const float* draws, float top_p, int* tokens, float* cumulative) {
  using Load = cub::BlockLoad<float, kThreads, kItems, cub::BLOCK_LOAD_WARP_TRANSPOSE>;
  using Reduce = cub::BlockReduce<float, kThreads>;
  using Sort = cub::BlockRadixSort<float, kThreads, kItems, int>;
  using Scan = cub::BlockScan<float, kThreads>;
  __shared__ union {
    Load::TempStorage load;
    Reduce::TempStorage reduce;
    Sort::TempStorage sort;
    Scan::TempStorage scan;
  } storage;
  __shared__ float peak;
  __shared__ int chosen_rank;
  float weights[kItems], total;
  int ids[kItems];
  Load(storage.load).Load(logits + blockIdx.x * kVocabulary, weights, kVocabulary, -INFINITY);
  __syncthreads();
  const float largest = Reduce(storage.reduce).Reduce(weights, Larger());
  if (threadIdx.x == 0) peak = largest, chosen_rank = kVocabulary - 1;
  __syncthreads();
  for (int i = 0; i < kItems; ++i) {
    weights[i] = expf((weights[i] - peak) / 0.8f);
    ids[i] = threadIdx.x * kItems + i;
  }
  Sort(storage.sort).SortDescending(weights, ids);
  __syncthreads();
  Scan(storage.scan).InclusiveSum(weights, weights, total);
  for (int i = 0; i < kItems; ++i) {
    cumulative[(blockIdx.x * kThreads + threadIdx.x) * kItems + i] = weights[i] / total;
    if (weights[i] >= draws[blockIdx.x] * top_p * total) atomicMin(&chosen_rank, threadIdx.x * kItems + i);
  }
  __syncthreads();
  if (chosen_rank / kItems == threadIdx.x) tokens[blockIdx.x] = ids[chosen_rank % kItems];
}

int main() {
  Rng rng(25);
  Buffer<float> logits(generate<float>(kRows * kVocabulary, [&](size_t) { return rng.f32(-8, 8); }));
  Buffer<float> draws(generate<float>(kRows, [&](size_t) { return rng.f32(0, 1); })),
      cumulative(kRows * kThreads * kItems);
  Buffer<int> tokens(kRows);
  sample<<<kRows, kThreads>>>(logits, draws, 0.9f, tokens, cumulative);
  digest("cumulative", cumulative);
  digest("tokens", tokens);
}
