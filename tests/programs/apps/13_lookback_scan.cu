// Stream compaction by a single-pass prefix sum with decoupled look-back.
#include <cuda/atomic>

#include "case.h"

constexpr int kThreads = 256, kTiles = 60, kCount = kThreads * kTiles - 77;
constexpr unsigned kAggregate = 1u << 30, kPrefix = 2u << 30, kValue = kAggregate - 1;
using Status = cuda::atomic_ref<unsigned, cuda::thread_scope_device>;

__global__ void compact(const short* in, short* out, unsigned* statuses, unsigned* ticket) {
  __shared__ unsigned tile, warp_counts[kThreads / 32], tile_start;
  if (threadIdx.x == 0) tile = atomicInc(ticket, kTiles - 1);
  __syncthreads();
  const int i = tile * kThreads + threadIdx.x, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const bool keep = i < kCount && in[i] % 3 == 0;
  const unsigned votes = __ballot_sync(~0u, keep);
  if (lane == 0) warp_counts[warp] = __popc(votes);
  __syncthreads();
  if (threadIdx.x == 0) {
    unsigned total = 0, before = 0;
    for (unsigned& count : warp_counts) {
      const unsigned own = count;
      count = total;
      total += own;
    }
    Status(statuses[tile]).store(kAggregate | total, cuda::memory_order_release);
    for (int other = int(tile) - 1; other >= 0; --other) {
      unsigned status;
      while ((status = Status(statuses[other]).load(cuda::memory_order_acquire)) == 0) __nanosleep(20);
      before += status & kValue;
      if (status & kPrefix) break;
    }
    Status(statuses[tile]).store(kPrefix | (before + total), cuda::memory_order_release);
    tile_start = before;
  }
  __syncthreads();
  if (keep) out[tile_start + warp_counts[warp] + __popc(votes & ((1u << lane) - 1))] = in[i];
}

int main() {
  Rng rng(13);
  Buffer<short> in(generate<short>(kCount, [&](size_t) { return short(rng.u32()); })), out(kCount);
  Buffer<unsigned> statuses(kTiles), ticket(1);
  statuses.zero();
  ticket.zero();
  compact<<<kTiles, kThreads>>>(in, out, statuses, ticket);
  digest("kept", out);
  digest("prefixes", statuses);
}
