// Smith-Waterman alignment with affine gaps as a warp wavefront, using 32-bit and paired 16-bit DPX intrinsics.
#include "case.h"

constexpr int kReads = 48, kReference = 160, kOpen = -4, kExtend = -1;

__device__ int substitution(char a, char b) { return a == b ? 3 : -2; }
__device__ unsigned pack(int low, int high) { return (low & 0xffff) | unsigned(high) << 16; }

__global__ void align(const char* reads, const char* reference, int2* best_cells) {
  const int lane = threadIdx.x;
  const char base = reads[blockIdx.x * 32 + lane];
  int h = 0, e = 0, f = 0, diagonal = 0, best = 0, best_column = 0;
  for (int column = -lane; column < kReference + 31 - lane; ++column) {
    int up = __shfl_up_sync(~0u, h, 1), up_gap = __shfl_up_sync(~0u, f, 1);
    if (lane == 0) up = up_gap = 0;
    if (column < 0 || column >= kReference) continue;
    e = __viaddmax_s32(e, kExtend, h + kOpen);
    f = __viaddmax_s32(up_gap, kExtend, up + kOpen);
    h = __vimax3_s32_relu(diagonal + substitution(base, reference[column]), e, f);
    diagonal = up;
    bool unchanged;
    best = __vibmax_s32(best, h, &unchanged);
    if (!unchanged) best_column = column;
  }
  best_cells[blockIdx.x * 32 + lane] = make_int2(best, best_column);
}

__global__ void align_two(const char* reads, const char* reference, unsigned* scores) {
  const int lane = threadIdx.x;
  const char first = reads[blockIdx.x * 64 + lane], second = reads[blockIdx.x * 64 + 32 + lane];
  const unsigned open = pack(kOpen, kOpen), extend = pack(kExtend, kExtend);
  unsigned h = 0, e = 0, f = 0, diagonal = 0, best = 0;
  for (int column = -lane; column < kReference + 31 - lane; ++column) {
    unsigned up = __shfl_up_sync(~0u, h, 1), up_gap = __shfl_up_sync(~0u, f, 1);
    if (lane == 0) up = up_gap = 0;
    if (column < 0 || column >= kReference) continue;
    const unsigned match = pack(substitution(first, reference[column]), substitution(second, reference[column]));
    e = __viaddmax_s16x2(e, extend, __vadd2(h, open));
    f = __viaddmax_s16x2(up_gap, extend, __vadd2(up, open));
    h = __vimax3_s16x2_relu(__vadd2(diagonal, match), e, f);
    diagonal = up;
    best = __vimax_s16x2_relu(best, h);
  }
  scores[blockIdx.x * 32 + lane] = best;
}

int main() {
  Rng rng(16);
  const auto base = [&](size_t) { return "ACGT"[rng.below(4)]; };
  Buffer<char> reads(generate<char>(kReads * 32, base)), reference(generate<char>(kReference, base));
  Buffer<int2> best_cells(kReads * 32);
  Buffer<unsigned> scores(kReads * 16);
  align<<<kReads, 32>>>(reads, reference, best_cells);
  align_two<<<kReads / 2, 32>>>(reads, reference, scores);
  digest("best_cells", best_cells);
  digest("paired_scores", scores);
}
