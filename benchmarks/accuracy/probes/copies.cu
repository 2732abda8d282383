// What cp.async costs the memory pipeline: the copies, the commits, and the dummy loads that ptxas puts before them.
#include "../hopper.h"

struct Plan {
  int blocks, threads;
  int row_lanes, shared_pitch;  // The pitch is in lanes.
  int lines = 16, pitch = 16;   // Each row goes round so many lines, and starts so many after the one before.
};

// A round is kCopies copies and kCommits commits. With a barrier, it waits for the round that is four back.
template <int kBytes, int kCopies, int kCommits, bool kHasBarrier>
__global__ void __launch_bounds__(1024) copy(const char* in, Plan plan, int live, uint32_t* out) {
  extern __shared__ __align__(1024) char tile[];
  const int row = threadIdx.x / plan.row_lanes, column = threadIdx.x % plan.row_lanes;
  const uint32_t to = shared_address(tile) + (row * plan.shared_pitch + column) * kBytes;
  const char* from = in + row * plan.pitch * 128 + column * kBytes;
  const int step = 32 << 10, mask = plan.lines - 1;
#pragma unroll 4
  for (int round = 0; round < 256; ++round) {
    for (int i = 0; i < kCopies; ++i) {
      const uint32_t place = to + (round + i) % 4 * step;
      const char* source = from + (round * kCopies + i & mask) * 128;
      if (kBytes == 16 && threadIdx.x < live) copy_16_bytes(place, source);
      if (kBytes != 16 && threadIdx.x < live)
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(place), "l"(source), "n"(kBytes) : "memory");
    }
    for (int i = 0; i < kCommits; ++i) asm volatile("cp.async.commit_group;" ::: "memory");
    if (!kHasBarrier) continue;
    asm volatile("cp.async.wait_group %0;" ::"n"(3 * kCommits) : "memory");
    __syncthreads();
  }
  commit_and_wait_for_copies<0>();
  out[threadIdx.x] = tile[threadIdx.x];
}

char* data;

template <int kBytes, int kCopies, int kCommits, bool kHasBarrier = false>
void probe(const Plan& plan, int live = 1024) {
  constexpr int kShared = 128 << 10;
  const auto kernel = copy<kBytes, kCopies, kCommits, kHasBarrier>;
  cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, kShared);
  kernel<<<plan.blocks, plan.threads, kShared>>>(data, plan, live, reinterpret_cast<uint32_t*>(data));
  launched("copy_%db_n%d_c%d_b%d_t%d_live%d_l%d_p%d_r%d_s%d", kBytes, kCopies, kCommits, kHasBarrier, plan.threads,
           live, plan.row_lanes, plan.shared_pitch, plan.lines, plan.pitch);
}

int main() {
  data = zeros<char>(8 << 20);
  for (const int threads : {32, 128, 256, 1024}) {
    for (const auto& [lines, pitch] : {std::pair{1, 1}, {4, 4}, {16, 17}, {64, 64}, {256, 256}, {256, 8}})
      probe<16, 1, 0>({1, threads, 8, 8, lines, pitch});
  }
  for (const auto& [lanes, pitch] : {std::pair{8, 8}, {8, 9}, {4, 4}, {4, 5}, {4, 8}, {2, 2}}) {
    probe<16, 1, 0>({1, 1024, lanes, pitch});
    probe<8, 1, 0>({1, 1024, lanes, pitch});
  }
  probe<4, 1, 0>({1, 1024, 32, 32});
  probe<8, 1, 0>({1, 1024, 16, 16});
  const Plan wide{1, 1024, 8, 8};
  for (const int live : {0, 1024}) {
    probe<16, 1, 1>(wide, live), probe<16, 1, 4>(wide, live), probe<16, 4, 1>(wide, live);
    probe<16, 1, 1, true>(wide, live), probe<16, 2, 2, true>(wide, live), probe<16, 4, 1, true>(wide, live);
    probe<8, 1, 1, true>(wide, live);
  }
  probe<16, 1, 1, true>({1, 128, 8, 8}), probe<16, 4, 1, true>({1, 128, 8, 8}), probe<16, 4, 1, true>({1, 128, 4, 4});
}
