// What a burst of stores holds up: shuffles and loads that come after it, and the block that takes its place.
#include "../kernels.h"

constexpr uint32_t kVectors = 1 << 20;  // They fit L2.

enum Follower { kShuffles, kLoads };

template <Follower kFollower, int kStores>
__global__ void behind(uint4* out, const uint32_t* in, int chain, int rounds) {
  const uint32_t threads = gridDim.x * blockDim.x;
  uint32_t x = threadIdx.x % 32;
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    for (int store = 0; store < kStores; ++store)
      out[((round * kStores + store) * threads + thread_number()) % kVectors] = {x, x, x, x};
#pragma unroll 1
    for (int step = 0; step < chain; ++step)
      x = kFollower == kShuffles ? __shfl_xor_sync(~0u, x, 1) : __ldcg(in + blockIdx.x * 32 + x);
  }
  if (x == ~0u) out[0] = {};
}

// Its shared memory decides how many blocks an SM holds.
template <int kStores>
__global__ void leave(uint4* out) {
  for (int store = 0; store < kStores; ++store)
    out[((blockIdx.x * kStores + store) * blockDim.x + threadIdx.x) % kVectors] = {};
}

// A block reads a row, sums it some times, and writes it.
template <int kVectorsEach, bool kWrites>
__global__ void row(uint4* out, const uint4* in, int sums) {
  __shared__ uint32_t parts[32];
  const uint32_t first = blockIdx.x * blockDim.x * kVectorsEach + threadIdx.x;
  uint4 values[kVectorsEach];
  uint32_t x = 0;
  for (int i = 0; i < kVectorsEach; ++i) values[i] = in[first + i * blockDim.x];
  for (const uint4& value : values) x += value.x ^ value.y ^ value.z ^ value.w;
#pragma unroll 1
  for (int sum = 0; sum < sums; ++sum) {
    for (int apart = 16; apart != 0; apart /= 2) x += __shfl_xor_sync(~0u, x, apart);
    parts[threadIdx.x / 32] = x;
    __syncthreads();
    x += parts[threadIdx.x % (blockDim.x / 32)];
    __syncthreads();
  }
  if (!kWrites && x != 0xfffffff5) return;
  for (int i = 0; i < kVectorsEach; ++i)
    out[first + i * blockDim.x] = {values[i].x + x, values[i].y, values[i].z, values[i].w};
}

uint4 *out, *in;

template <int kStores>
void probe_behind() {
  for (const int blocks : {1, 132}) {
    behind<kShuffles, kStores><<<blocks, 32>>>(out, nullptr, 48, 12);
    launched("shuffles_behind_%d_x%d", kStores, blocks);
    behind<kLoads, kStores><<<blocks, 32>>>(out, reinterpret_cast<uint32_t*>(in), 4, 12);
    launched("loads_behind_%d_x%d", kStores, blocks);
  }
}

template <int kStores>
void probe_leave() {
  cudaFuncSetAttribute(leave<kStores>, cudaFuncAttributeMaxDynamicSharedMemorySize, 200 << 10);
  for (const int threads : {32, 256, 1024}) {
    leave<kStores><<<132 * 12, threads, 200 << 10>>>(out);
    launched("leave_after_%d_t%d", kStores, threads);
  }
}

template <int kVectorsEach, bool kWrites>
void probe_rows() {
  for (const int threads : {128, 1024}) {
    for (const int sums : {0, 1, 4}) {
      row<kVectorsEach, kWrites><<<kVectors * 3 / 4 / kVectorsEach / threads, threads>>>(out, in, sums);
      launched("row_v%d_w%d_t%d_s%d", kVectorsEach, kWrites, threads, sums);
    }
  }
}

int main() {
  out = zeros<uint4>(kVectors), in = zeros<uint4>(kVectors);
  probe_behind<0>(), probe_behind<2>(), probe_behind<4>(), probe_behind<8>(), probe_behind<16>(), probe_behind<32>();
  probe_behind<64>();
  probe_leave<0>(), probe_leave<1>(), probe_leave<4>();
  probe_rows<1, false>(), probe_rows<1, true>(), probe_rows<4, false>(), probe_rows<4, true>(), probe_rows<8, true>();
}
