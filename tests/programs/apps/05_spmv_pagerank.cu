// PageRank by repeated CSR sparse matrix-vector products, eight lanes to a row.
#include <cooperative_groups.h>

#include "case.h"

namespace cg = cooperative_groups;
constexpr int kPages = 1500, kLanes = 8;

__global__ void count_links(const int* columns, int count, int* degrees) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    atomicAdd(&degrees[columns[i]], 1);
}

__global__ void weigh_links(const int* columns, int count, const int* degrees, float* weights) {
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
    weights[i] = 1.0f / degrees[columns[i]];
}

__global__ void spmv(const int* __restrict__ offsets, const int* __restrict__ columns,
                     const float* __restrict__ weights, const float* __restrict__ ranks, float* next,
                     int* largest_change) {
  const auto tile = cg::tiled_partition<kLanes>(cg::this_thread_block());
  const int row = (blockIdx.x * blockDim.x + threadIdx.x) / kLanes;
  if (row >= kPages) return;
  float sum = 0;
  for (int i = offsets[row] + tile.thread_rank(); i < offsets[row + 1]; i += kLanes)
    sum += __ldcs(&weights[i]) * ranks[columns[i]];
  for (int step = kLanes / 2; step > 0; step /= 2) sum += tile.shfl_down(sum, step);
  if (tile.thread_rank() == 0) {
    next[row] = 0.15f / kPages + 0.85f * sum;
    atomicMax(largest_change, __float_as_int(fabsf(next[row] - ranks[row])));
  }
}

int main() {
  Rng rng(5);
  std::vector<int> host_offsets = {0}, host_columns;
  for (int row = 0; row < kPages; ++row) {
    for (int n = rng.below(row % 97 ? 14 : 200); n > 0; --n) host_columns.push_back(rng.below(kPages));
    host_offsets.push_back(host_columns.size());
  }
  Buffer<int> offsets(host_offsets), columns(host_columns), degrees(kPages), changes(8);
  Buffer<float> weights(columns.size), ranks(std::vector<float>(kPages, 1.0f / kPages)), next(kPages);
  degrees.zero();
  changes.zero();
  count_links<<<8, 256>>>(columns, columns.size, degrees);
  weigh_links<<<8, 256>>>(columns, columns.size, degrees, weights);
  for (int step = 0; step < 8; ++step) {
    spmv<<<(kPages * kLanes + 127) / 128, 128>>>(offsets, columns, weights, ranks, next, changes.ptr + step);
    std::swap(ranks.ptr, next.ptr);
  }
  digest("ranks", ranks);
  digest("changes", changes);
}
