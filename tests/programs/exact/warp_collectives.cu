// Warp shuffles, votes, match and redux, with full masks, partial masks and a partial last warp.
// needs: sm_80
// flags: --extended-lambda
#include "case.h"

constexpr int kThreads = 3 * 32 + 16, kBlocks = 5;

// Calls op with the mask of the lanes that exist, or of those among them whose value has bit 8 equal to ours.
template <class Op>
__global__ void collective(const unsigned* in, uint64_t* out, bool split, Op op) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const unsigned x = in[i];
  unsigned mask = threadIdx.x < 96 ? ~0u : 0xffffu;
  if (split) {
    const unsigned set = __ballot_sync(mask, x & 256);
    mask &= x & 256 ? set : ~set;
  }
  out[i] = op(mask, x);
}

__device__ uint64_t match_all(unsigned mask, unsigned x) {
  int same;
  const unsigned lanes = __match_all_sync(mask, x, &same);
  return uint64_t(same != 0) << 32 | lanes;
}

__device__ unsigned scan16(unsigned mask, unsigned x) {
  for (int step = 1; step < 16; step *= 2) {
    const unsigned below = __shfl_up_sync(mask, x, step, 16);
    if (threadIdx.x % 16 >= step) x += below;
  }
  return x;
}

int main() {
  Rng rng(1);
  Buffer<unsigned> in(generate<unsigned>(kThreads * kBlocks, [&](size_t) { return rng.u32(); }));
  Buffer<uint64_t> out(in.size);
#define RUN(name, threads, split, ...)                                                                \
  out.zero();                                                                                         \
  collective<<<kBlocks, threads>>>(in.ptr, out.ptr, split,                                            \
                                   [] __device__(unsigned mask, unsigned x) { return __VA_ARGS__; }); \
  digest(name, out)
#define BOTH(name, ...)                    \
  RUN(name, kThreads, false, __VA_ARGS__); \
  RUN(name "_split", kThreads, true, __VA_ARGS__)
  RUN("shfl", 96, false, __shfl_sync(mask, x, x >> 27));
  RUN("shfl_up", 96, false, __shfl_up_sync(mask, x, 5));
  RUN("shfl_down", 96, false, __shfl_down_sync(mask, x, 13));
  RUN("shfl_xor", 96, false, __shfl_xor_sync(mask, x, 21));
  RUN("shfl_xor_across_segments", 96, false, __shfl_xor_sync(mask, x, 9, 8));
  RUN("shfl_width_8", kThreads, false, __shfl_sync(mask, x, x >> 27, 8));
  RUN("shfl_down_width_4", kThreads, false, __shfl_down_sync(mask, x, 3, 4));
  RUN("shfl_64_bit", kThreads, false, __shfl_xor_sync(mask, uint64_t(x) * x, 7));
  RUN("scan_width_16", kThreads, false, scan16(mask, x));
  BOTH("shfl_leader", __shfl_sync(mask, x, __ffs(mask) - 1));
  BOTH("ballot", __ballot_sync(mask, x % 3 == 0));
  BOTH("any", __any_sync(mask, x % 32 == 0) != 0);
  BOTH("all", __all_sync(mask, x % 32 != 0) != 0);
  BOTH("uni", __uni_sync(mask, x & 256) != 0);
  BOTH("match_any", __match_any_sync(mask, x % 5));
  BOTH("match_any_64_bit", __match_any_sync(mask, uint64_t(x % 3) << 40 | x >> 31));
  BOTH("match_all", match_all(mask, x & 256));
  BOTH("redux_add", __reduce_add_sync(mask, x));
  BOTH("redux_min_signed", __reduce_min_sync(mask, int(x)));
  BOTH("redux_max_unsigned", __reduce_max_sync(mask, x));
  BOTH("redux_and", __reduce_and_sync(mask, ~(1u << x % 32)));
  BOTH("redux_or", __reduce_or_sync(mask, 1u << x % 32));
  BOTH("redux_xor", __reduce_xor_sync(mask, x));
}
