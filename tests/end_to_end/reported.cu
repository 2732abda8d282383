// Our reductions of public bug reports. Each comment names the report. See check_scenarios.h.
#include <cuda_pipeline.h>
#include <mma.h>

#include "check_scenarios.h"

namespace wmma = nvcuda::wmma;

// ORNL/HeCBench 254: one thread stores the block's total, and all read it at once.
template <bool kFixed>
__global__ void offset_by_total(int* cells) {
  __shared__ volatile int sums[4];
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = cells[threadIdx.x];
  __syncthreads();
  if (threadIdx.x == 127) sums[3] = sums[0] + sums[1] + sums[2] + sums[3];
  if (kFixed) __syncthreads();
  cells[128 + threadIdx.x] = sums[3];  // total_read_early: shared-race
}
SCENARIO(total_read_early) {
  Words cells(256);
  EITHER(offset_by_total)<<<1, 128>>>(cells);
}

// ORNL/HeCBench 253: the next tile is loaded while others still use this one.
template <bool kFixed>
__global__ void nearest(const int* points, int count, int* out) {
  __shared__ int tile[64];
  int best = 1 << 30;
  for (int first = 0; first < count; first += 64) {
    tile[threadIdx.x] = points[first + threadIdx.x];  // tile_loop: shared-race
    __syncthreads();
    for (int i = 0; i < 64; ++i) best = min(best, abs(tile[i] - 3 * int(threadIdx.x)));
    if (kFixed) __syncthreads();
  }
  out[threadIdx.x] = best;
}
SCENARIO(tile_loop) {
  Words points(192), out(64);
  EITHER(nearest)<<<1, 64>>>(points, 192, out);
}

// NVIDIA/cuCollections 337: a vote is taken for a barrier after a counter is reset.
template <bool kFixed>
__global__ void count_matches(const int* keys, int rounds, int* out) {
  __shared__ int counter;
  for (int round = 0; round < rounds; ++round) {
    if (threadIdx.x == 0) counter = 0;  // vote_as_barrier: shared-race
    if (kFixed) __syncwarp();
    const bool matches = keys[round * 32 + threadIdx.x] % 3 == 0;
    if (__any_sync(~0U, matches) && matches) out[round * 32 + atomicAdd(&counter, 1)] = threadIdx.x;
    __syncwarp();
  }
}
SCENARIO(vote_as_barrier) {
  Words keys(64), out(64);
  EITHER(count_matches)<<<1, 32>>>(keys, 2, out);
}

// alicevision/popsift 82: a histogram is added to before it is known to be clear.
template <bool kFixed>
__global__ void orientations(const int* angles, int* out) {
  __shared__ float bins[64];
  bins[threadIdx.x] = 0;
  if (kFixed) __syncthreads();
  atomicAdd(&bins[angles[threadIdx.x] * 7 % 36], 1.0F);  // histogram_clear: shared-race
  __syncthreads();
  out[threadIdx.x] = bins[threadIdx.x];
}
SCENARIO(histogram_clear) {
  Words angles(64), out(64);
  EITHER(orientations)<<<1, 64>>>(angles, out);
}

// JustVugg/colibri 1099: lanes read what others stored with store_matrix_sync.
template <bool kFixed>
__global__ void scale_product(const int* in, int* out) {
  __shared__ alignas(32) float tile[256];
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::load_matrix_sync(sums, reinterpret_cast<const float*>(in), 16, wmma::mem_row_major);
  wmma::store_matrix_sync(tile, sums, 16, wmma::mem_row_major);
  if (kFixed) __syncwarp();
  for (int i = threadIdx.x; i < 256; i += 32) out[i] = __float_as_int(tile[i]);  // fragment_store: shared-race
}
SCENARIO(fragment_store) {
  Words in(256), out(256);
  EITHER(scale_product)<<<1, 32>>>(in, out);
}

// deepseek-ai/DeepEP 642: a stage is handed back before its loads have ended, and refilled with no proxy fence.
// It is not found: see "What it cannot see" in docs/check.md.
template <bool kFixed>
__global__ void combine(const int* in, int tokens, int* out) {
  __shared__ alignas(128) int stage[64];
  __shared__ Mbarrier full, empty;
  if (threadIdx.x == 0) full.init(1), empty.init(64), fence_proxy();
  __syncthreads();
  int sum = 0;
  for (int token = 0; token < tokens; ++token) {
    if (threadIdx.x == 64) {
      empty.wait(token % 2 ^ 1);
      if (kFixed) fence_proxy();
      bulk_load(stage, in + token * 64, sizeof stage, full);
    } else if (threadIdx.x < 64) {
      full.wait(token % 2);
      const int value = stage[threadIdx.x];
      empty.arrive();
      sum += value;
    }
  }
  if (threadIdx.x < 64) out[threadIdx.x] = sum;
}
SCENARIO(refill_over_loads) {
  Words in(256), out(64);
  EITHER(combine)<<<1, 96>>>(in, 4, out);
}

// facebookexperimental/CUTracer 106: one operand's wait comes after the product.
template <bool kFixed>
__global__ void multiply_two(const int* in, int* out) {
  __shared__ alignas(128) int a[kTile], b[kTile];
  __shared__ Mbarrier has_a, has_b;
  if (threadIdx.x == 0) has_a.init(1), has_b.init(1), fence_proxy();
  __syncthreads();
  if (threadIdx.x == 0) bulk_load(a, in, sizeof a, has_a), bulk_load(b, in + kTile, sizeof b, has_b);
  Product product;
  has_b.wait(0);
  if (kFixed) has_a.wait(0);
  product.add(a, b);  // late_operand: shared-race
  has_a.wait(0);
  out[threadIdx.x] = product.result();
}
SCENARIO(late_operand) {
  Words in(2 * kTile), out(128);
  EITHER(multiply_two)<<<1, 128>>>(in, out);
}

// MoonshotAI/FlashKDA 25: for an empty sequence, the loop that holds the proxy fence never runs.
template <bool kFixed>
__global__ void final_state(const int* in, int steps, int* out) {
  __shared__ alignas(128) int state[128];
  state[threadIdx.x] = 0;  // empty_sequence: shared-race
  if (kFixed) fence_proxy();
  for (int step = 0; step < steps; ++step) {
    state[threadIdx.x] += in[step * 128 + threadIdx.x];
    fence_proxy();
  }
  __syncthreads();
  if (threadIdx.x == 0) bulk_store(out, state, sizeof state), wait_for_stores<0>();
}
SCENARIO(empty_sequence) {
  Words in(256), out(128);
  for (const int steps : {2, 0}) EITHER(final_state)<<<1, 128>>>(in, steps, out);
}

__global__ void partition(int* bounds) { bounds[threadIdx.x] = 32 * threadIdx.x; }

// NVIDIA/cccl 5456: the bounds are read before the wait, and the kernel before has no trigger.
template <bool kFixed>
__global__ void merge(const int* bounds, const int* in, int* out) {
  if (kFixed) cudaGridDependencySynchronize();
  const int first = bounds[blockIdx.x];  // bounds_before_wait: stream-race
  cudaGridDependencySynchronize();
  out[blockIdx.x * 32 + threadIdx.x] = in[first + threadIdx.x];
}
SCENARIO(bounds_before_wait) {
  Words bounds(4), in(128), out(128);
  const cudaStream_t stream = new_stream();
  partition<<<1, 4, 0, stream>>>(bounds);
  launch_dependent(EITHER(merge), 4, 32, stream, bounds, in, out);
}

// flashinfer-ai/flashinfer 2716: a missing macro compiles the wait to nothing, and the attribute stays.
template <bool kFixed>
__global__ void layer(const int* in, int* out) {
  __shared__ alignas(128) int tile[128];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) full.init(1), fence_proxy();
  __syncthreads();
  if (threadIdx.x == 0) {
    if (kFixed) cudaGridDependencySynchronize();
    bulk_load(tile, in, sizeof tile, full);  // wait_compiled_out: stream-race
  }
  full.wait(0);
  out[threadIdx.x] = tile[127 - threadIdx.x];
}
SCENARIO(wait_compiled_out) {
  Words first(128), second(128);
  const cudaStream_t stream = new_stream();
  for (int pair = 0; pair < 2; ++pair) {
    launch_dependent(EITHER(layer), 1, 128, stream, first, second);
    launch_dependent(EITHER(layer), 1, 128, stream, second, first);
  }
}

__global__ void normalise(const int* scratch, int* out) {
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  out[threadIdx.x] = scratch[threadIdx.x] / 2;
}

// ggml-org/llama.cpp 22522: a kernel triggers at its start, and the next clears memory that it has yet to read.
template <bool kFixed>
__global__ void reuse_scratch(int* scratch, const int* in) {
  if (kFixed) cudaGridDependencySynchronize();
  scratch[threadIdx.x] = 0;  // clear_before_wait: stream-race
  cudaGridDependencySynchronize();
  atomicAdd(&scratch[threadIdx.x], in[threadIdx.x]);
}
SCENARIO(clear_before_wait) {
  Words scratch(64), out(64);
  const cudaStream_t stream = new_stream();
  launch_dependent(normalise, 1, 64, stream, scratch, out);
  launch_dependent(EITHER(reuse_scratch), 1, 64, stream, scratch, out);
}

// triton-lang/triton 3106: one product stays in flight, but only one of its operands has two buffers.
template <bool kFixed>
__global__ void half_buffered(const int* in, int steps, int* out) {
  __shared__ alignas(128) int a[2][kTile], b[2][kTile];
  Product product;
  for (int step = 0; step < steps; ++step) {
    int* own_b = b[kFixed ? step % 2 : 0];
    for (int i = threadIdx.x; i < kTile; i += 128) {
      a[step % 2][i] = in[step * kTile + i];
      own_b[i] = in[step + i];  // single_buffer: shared-race
    }
    fence_proxy();
    __syncthreads();
    product.add(a[step % 2], own_b);
    product.wait<1>();
    __syncthreads();
  }
  out[threadIdx.x] = product.result();
}
SCENARIO(single_buffer) {
  Words in(4 * kTile), out(128);
  EITHER(half_buffered)<<<1, 128>>>(in, 4, out);
}

// uccl-project/mKernel 18: the wait for the last task's store stands at a fixed step, and the ring has moved on.
template <bool kFixed>
__global__ void tasks(const int* in, int steps, int* out) {
  __shared__ alignas(128) int ring[3][64];
  __shared__ Mbarrier full;
  full.init(1), fence_proxy();
  for (int task = 0, loads = 0; task < 3; ++task) {
    for (int step = 0; step < steps; ++step, ++loads) {
      if (step == (kFixed ? 0 : 2)) wait_for_stores<0>();
      bulk_load(ring[loads % 3], in + loads * 64, sizeof ring[0], full);  // wait_at_fixed_step: shared-race
      full.wait(loads % 2);
    }
    bulk_store(out + task * 64, ring[2], sizeof ring[2]);
  }
  wait_for_stores<0>();
}
SCENARIO(wait_at_fixed_step) {
  Words in(12 * 64), out(3 * 64);
  EITHER(tasks)<<<1, 1>>>(in, 4, out);
}

// triton-lang/triton 2457: the epilogue takes over shared memory before the loop's last copies are waited for.
template <bool kFixed>
__global__ void reuse_stages(const int* in, int steps, int* out) {
  __shared__ int stages[2][64];
  const int t = threadIdx.x;
  int sum = 0;
  __pipeline_memcpy_async(&stages[0][t], in + t, 4), __pipeline_commit();
  for (int step = 0; step < steps; ++step) {
    __pipeline_memcpy_async(&stages[~step & 1][t], in + (step + 1) * 64 + t, 4), __pipeline_commit();
    __pipeline_wait_prior(1);
    __syncthreads();
    sum += stages[step & 1][63 - t];
    __syncthreads();
  }
  if (kFixed) __pipeline_wait_prior(0);
  stages[0][t] = sum;  // epilogue_over_copies: shared-race
  __pipeline_wait_prior(0);
  __syncthreads();
  out[t] = stages[0][t ^ 1];
}
SCENARIO(epilogue_over_copies) {
  Words in(5 * 64), out(64);
  EITHER(reuse_stages)<<<1, 64>>>(in, 4, out);
}

// NVIDIA/Fuser 3865: the wait for the products comes after the barrier that frees their stage.
template <bool kFixed>
__global__ void wait_after_barrier(const int* in, int steps, int* out) {
  __shared__ alignas(128) int stage[kTile];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) full.init(1), fence_proxy();
  __syncthreads();
  Product product;
  for (int step = 0; step < steps; ++step) {
    if (threadIdx.x == 0) bulk_load(stage, in + step * kTile, sizeof stage, full);  // barrier_then_wait: shared-race
    full.wait(step % 2);
    product.add(stage, stage);
    if (kFixed) product.wait<0>();
    __syncthreads();
    if (!kFixed) product.wait<0>();
  }
  out[threadIdx.x] = product.result();
}
SCENARIO(barrier_then_wait) {
  Words in(3 * kTile), out(256);
  EITHER(wait_after_barrier)<<<1, 256>>>(in, 3, out);
}

// facebookexperimental/triton 2058: a tile is two groups, and the count of the wait lets one of them stay in flight.
template <bool kFixed>
__global__ void two_groups_a_tile(const int* in, int steps, int* out) {
  __shared__ int a[2][64], b[2][64];
  const int t = threadIdx.x;
  int sum = 0;
  for (int step = -1; step < steps; ++step) {
    __pipeline_memcpy_async(&a[~step & 1][t], in + (step + 1) * 64 + t, 4), __pipeline_commit();
    __pipeline_memcpy_async(&b[~step & 1][t], in + step + 1 + t, 4), __pipeline_commit();
    __pipeline_wait_prior(kFixed ? 2 : 3);
    __syncthreads();
    if (step >= 0) sum += a[step & 1][t ^ 1] * b[step & 1][t ^ 32];  // groups_miscounted: shared-race
    __syncthreads();
  }
  out[t] = sum;
}
SCENARIO(groups_miscounted) {
  Words in(4 * 64), out(64);
  EITHER(two_groups_a_tile)<<<1, 64>>>(in, 3, out);
}

// hustvl/HAIS 32: fresh counters are taken to be zero, and give the place of a store.
__global__ void group_points(int* counts, int* members) {
  const int group = threadIdx.x % 4;
  members[group * 16 + atomicAdd(&counts[group], 1) % 16] = threadIdx.x;  // fresh_counters: uninitialized
}
SCENARIO(fresh_counters) {
  Words counts(4, false), members(64);
  if (fixed) cudaMemset(counts, 0, 4 * sizeof(int));
  group_points<<<1, 64>>>(counts, members);
}

// deepseek-ai/DeepEP 589: the output is filled in the compute stream after the other has waited for it.
__global__ void gather_tokens(int* out) { out[threadIdx.x] = threadIdx.x; }  // fill_after_event: stream-race
SCENARIO(fill_after_event) {
  Words out(64);
  const cudaStream_t compute = new_stream(), communication = new_stream();
  cudaEvent_t ready;
  cudaEventCreate(&ready);
  if (!fixed) cudaEventRecord(ready, compute);
  cudaMemsetAsync(out, 0xff, 64 * sizeof(int), compute);
  if (fixed) cudaEventRecord(ready, compute);
  cudaStreamWaitEvent(communication, ready);
  gather_tokens<<<1, 64, 0, communication>>>(out);
}

// pytorch/pytorch 197493: a scan's workspace is sized for blocks of 256, and the tuner picks 128.
__global__ void publish_sums(int* workspace) {
  atomicExch(&workspace[blockIdx.y * gridDim.x + blockIdx.x], 1);  // small_workspace: out-of-bounds
}
SCENARIO(small_workspace) {
  const int rows = 8, length = 576, block = 128, assumed = fixed ? block : 256;
  Words workspace(rows * ((length + assumed - 1) / assumed));
  publish_sums<<<dim3((length + block - 1) / block, rows), 1>>>(workspace);
}

// flashinfer-ai/flashinfer 1018: the rows past a sequence's end are not filled with zeros, and zero weights multiply
// them.
template <bool kFixed>
__global__ void weigh_values(const int* values, int length, int* out) {
  __shared__ alignas(128) __half weights[256], tile[256];
  const int row = threadIdx.x / 2;
  for (int i = threadIdx.x; i < 256; i += 32) weights[i] = __float2half(i % 16 < length ? 0.25F : 0.0F);
  if (row < length) __pipeline_memcpy_async(&tile[threadIdx.x * 8], values + threadIdx.x * 4, 16);
  if (row >= length && kFixed) __pipeline_memcpy_async(&tile[threadIdx.x * 8], values, 16, 16);
  __pipeline_commit(), __pipeline_wait_prior(0);
  __syncthreads();
  wmma::fragment<wmma::matrix_a, 16, 16, 16, __half, wmma::row_major> a;
  wmma::fragment<wmma::matrix_b, 16, 16, 16, __half, wmma::row_major> b;
  wmma::fragment<wmma::accumulator, 16, 16, 16, float> sums;
  wmma::fill_fragment(sums, 0.0F);
  wmma::load_matrix_sync(a, weights, 16);
  wmma::load_matrix_sync(b, tile, 16);  // rows_not_filled: uninitialized
  wmma::mma_sync(sums, a, b, sums);
  wmma::store_matrix_sync(reinterpret_cast<float*>(out), sums, 16, wmma::mem_row_major);
}
SCENARIO(rows_not_filled) {
  Words values(128), out(256);
  EITHER(weigh_values)<<<1, 32>>>(values, 11, out);
  out.print();
}
