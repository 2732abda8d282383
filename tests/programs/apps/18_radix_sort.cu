// Stable radix sort with 8-bit digits, ranked within a warp by match_any.
#include "case.h"

constexpr int kTile = 256, kTiles = 24, kDigits = 256;

__global__ void count_digits(const unsigned* keys, int shift, unsigned* counts) {
  __shared__ unsigned histogram[kDigits];
  histogram[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&histogram[keys[blockIdx.x * kTile + threadIdx.x] >> shift & 255], 1);
  __syncthreads();
  counts[threadIdx.x * kTiles + blockIdx.x] = histogram[threadIdx.x];
}

__global__ void scan_counts(unsigned* counts) {
  __shared__ unsigned totals[kDigits];
  unsigned* row = counts + threadIdx.x * kTiles;
  unsigned sum = 0;
  for (int tile = 0; tile < kTiles; ++tile) sum += row[tile];
  for (int step = 1; step < kDigits; step *= 2) {
    totals[threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.x >= step) sum += totals[threadIdx.x - step];
    __syncthreads();
  }
  for (int tile = kTiles - 1; tile >= 0; --tile) row[tile] = sum -= row[tile];
}

__global__ void scatter(const unsigned* keys, int shift, const unsigned* starts, unsigned* sorted) {
  __shared__ unsigned char warp_counts[kTile / 32][kDigits];
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (auto& counts : warp_counts) counts[threadIdx.x] = 0;
  __syncthreads();
  const unsigned key = keys[blockIdx.x * kTile + threadIdx.x], digit = key >> shift & 255;
  const unsigned peers = __match_any_sync(~0u, digit);
  unsigned rank = __popc(peers & ((1u << lane) - 1));
  if (rank == 0) warp_counts[warp][digit] = __popc(peers);
  __syncthreads();
  for (int earlier = 0; earlier < warp; ++earlier) rank += warp_counts[earlier][digit];
  sorted[starts[digit * kTiles + blockIdx.x] + rank] = key;
}

int main() {
  Rng rng(18);
  Buffer<unsigned> keys(generate<unsigned>(kTile * kTiles, [&](size_t) { return rng.u32() & rng.u32(); }));
  Buffer<unsigned> sorted(keys.size), counts(kDigits * kTiles);
  for (int shift = 0; shift < 32; shift += 8) {
    count_digits<<<kTiles, kTile>>>(keys, shift, counts);
    scan_counts<<<1, kDigits>>>(counts);
    scatter<<<kTiles, kTile>>>(keys, shift, counts, sorted);
    std::swap(keys.ptr, sorted.ptr);
    digest("pass", keys);
  }
}
