// Asynchronous work, clusters and dependent launches. See check_scenarios.h.
#include <cooperative_groups.h>
#include <cuda_pipeline.h>

#include "check_scenarios.h"

namespace cg = cooperative_groups;

template <bool kFixed>
__global__ void write_tiles(int* out) {
  __shared__ alignas(128) int tile[128];
  for (int step = 0; step < 3; ++step) {
    tile[threadIdx.x] = 1000 * step + threadIdx.x;  // store_source: shared-race
    fence_proxy();
    __syncthreads();
    if (threadIdx.x == 0) bulk_store(out + step * 128, tile, sizeof tile), wait_for_stores<kFixed ? 0 : 1>();
    __syncthreads();
  }
  wait_for_stores<0>();
}
SCENARIO(store_source) {
  Words out(3 * 128);
  EITHER(write_tiles)<<<1, 128>>>(out);
  out.print();
}

__global__ void store_and_leave(int* out) {
  __shared__ alignas(128) int tile[32];
  tile[threadIdx.x] = threadIdx.x;
  fence_proxy();
  __syncwarp();
  if (threadIdx.x == 0) bulk_store(out, tile, sizeof tile);
}
SCENARIO(store_at_exit) {
  Words out(32);
  store_and_leave<<<1, 32>>>(out);
}

template <bool kFixed>
__global__ void load_and_leave(const int* in) {
  __shared__ alignas(128) int tile[32];
  __shared__ Mbarrier full;
  full.init(1), fence_proxy();
  bulk_load(tile, in, sizeof tile, full);  // load_at_exit: use-after-free
  if (kFixed) full.wait(0);
}
SCENARIO(load_at_exit) {
  Words in(32);
  EITHER(load_and_leave)<<<1, 1>>>(in);
}

template <bool kFixed>
__global__ void take_and_clear(int* cells) {
  __shared__ int taken[32];
  __pipeline_memcpy_async(&taken[threadIdx.x], cells + threadIdx.x, 4), __pipeline_commit();
  if (kFixed) __pipeline_wait_prior(0);
  cells[threadIdx.x] = 0;  // copy_source: global-race
  __pipeline_wait_prior(0);
  cells[32 + threadIdx.x] = taken[threadIdx.x];
}
SCENARIO(copy_source) {
  Words cells(64);
  EITHER(take_and_clear)<<<1, 32>>>(cells);
  cells.print();
}

// A fifth warp refills the one stage that a warpgroup multiplies.
template <bool kFixed>
__global__ void ring(const int* in, int steps, int* out) {
  __shared__ alignas(128) int tile[kTile];
  __shared__ Mbarrier full, empty;
  if (threadIdx.x == 0) full.init(1), empty.init(128), fence_proxy();
  __syncthreads();
  for (int step = 0; threadIdx.x == 128 && step < steps; ++step) {
    empty.wait(step % 2 ^ 1);
    bulk_load(tile, in + step * kTile, sizeof tile, full);  // released_early: shared-race
  }
  if (threadIdx.x >= 128) return;
  Product product;
  for (int step = 0; step < steps; ++step) {
    full.wait(step % 2);
    product.add(tile, tile);
    if (kFixed) product.wait<0>();
    empty.arrive();
    product.wait<0>();
  }
  out[threadIdx.x] = product.result();
}
SCENARIO(released_early) {
  Words in(4 * kTile), out(128);
  EITHER(ring)<<<1, 160>>>(in, 4, out);
  out.print();
}

template <bool kFixed>
__global__ void multiply_stored(const int* in, int* out) {
  __shared__ alignas(128) int tile[kTile];
  for (int i = threadIdx.x; i < kTile; i += 128) tile[i] = in[i];  // product_proxy: shared-race
  if (kFixed) fence_proxy();
  __syncthreads();
  Product product;
  product.add(tile, tile);
  out[threadIdx.x] = product.result();
}
SCENARIO(product_proxy) {
  Words in(kTile), out(128);
  EITHER(multiply_stored)<<<1, 128>>>(in, out);
}

// A is in registers, which the next step loads again.
template <bool kFixed>
__global__ void multiply_from_registers(const int4* in, int steps, int* out) {
  __shared__ alignas(128) int tile[128];
  tile[threadIdx.x] = 0;
  fence_proxy();
  __syncthreads();
  Product product;
  float(&d)[4] = product.d;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
    const int4 a = in[step * 128 + threadIdx.x];  // operand_registers: shared-race
    asm volatile(
        "wgmma.fence.sync.aligned;"
        "wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, {%4, %5, %6, %7}, %8, 1, 1, 1, 0;"
        "wgmma.commit_group.sync.aligned;"
        : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
        : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "l"(Product::describe(tile))
        : "memory");
    product.wait<kFixed ? 0 : 1>();
  }
  out[threadIdx.x] = product.result();
}
SCENARIO(operand_registers) {
  Words in(3 * kTile), out(128);
  EITHER(multiply_from_registers)<<<1, 128>>>(reinterpret_cast<int4*>(in.at), 3, out);
}

// The tile's last rows were never written. They spoil only their own rows of the result.
__global__ void multiply_loaded(const int* in, int rows, int* out) {
  __shared__ alignas(128) int tile[kTile];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) {
    full.init(1), fence_proxy();
    bulk_load(tile, in, sizeof tile, full);  // undefined_rows: uninitialized
  }
  __syncthreads();
  full.wait(0);
  Product product;
  product.add(tile, tile);
  const int sum = product.result();
  if (threadIdx.x / 32 * 16 < rows) out[threadIdx.x] = sum;
}
SCENARIO(undefined_rows) {
  Words in(kTile, false), out(128);
  cudaMemset(in, 0, 48 * 32);
  multiply_loaded<<<1, 128>>>(in, fixed ? 48 : 64, out);
  out.print();
}

// The second warp waits only for the third load, whose parity the first has too.
template <bool kFixed>
__global__ void skip_phases(const int* in, int* out) {
  __shared__ alignas(128) int stages[3][32];
  __shared__ Mbarrier full;
  if (threadIdx.x == 0) full.init(1), fence_proxy();
  __syncthreads();
  for (int step = 0; threadIdx.x == 0 && step < 3; ++step) {
    bulk_load(stages[step], in + step * 32, sizeof stages[0], full);
    full.wait(step % 2);
  }
  if (kFixed) __syncthreads();
  if (threadIdx.x < 32) return;
  full.wait(0);
  out[threadIdx.x - 32] = stages[2][threadIdx.x - 32];  // phase_skipped: shared-race
}
SCENARIO(phase_skipped) {
  Words in(96), out(32);
  EITHER(skip_phases)<<<1, 64>>>(in, out);
}

template <bool kFixed>
__global__ void meet(int* out) {
  __shared__ Mbarrier gate;
  if (threadIdx.x == 0) gate.init(64);  // initialised_late: shared-race
  if (kFixed) __syncthreads();
  gate.arrive();
  out[threadIdx.x] = 1;
}
SCENARIO(initialised_late) {
  Words out(64);
  EITHER(meet)<<<1, 64>>>(out);
}

__global__ void expect_too_many(int count) {
  __shared__ Mbarrier gate;
  if (threadIdx.x == 0) gate.init(count);
  __syncthreads();
  gate.arrive();
  gate.wait(0);  // endless_wait: barrier-divergence
}
SCENARIO(endless_wait) { expect_too_many<<<1, 64>>>(fixed ? 64 : 65); }

enum class Lapse { kNone, kStart, kRelease, kExit };

template <Lapse kLapse>
__global__ void __cluster_dims__(2) exchange(int* out) {
  __shared__ int early, late;
  const auto cluster = cg::this_cluster();
  const unsigned other = cluster.block_rank() ^ 1;
  if (kLapse != Lapse::kStart) cluster.sync();
  *cluster.map_shared_rank(&early, other) = 1;  // neighbour_unborn: shared-race
  late = 2;                                     // relaxed_arrival: shared-race
  if (kLapse == Lapse::kRelease) {
    asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
  } else {
    cluster.sync();
  }
  out[blockIdx.x] = early + *cluster.map_shared_rank(&late, other);  // neighbour_gone: use-after-free
  if (kLapse != Lapse::kExit) asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" ::: "memory");
}
template <Lapse kLapse>
void run_exchange() {
  Words out(2);
  (fixed ? exchange<Lapse::kNone> : exchange<kLapse>)<<<2, 1>>>(out);
}
SCENARIO(neighbour_unborn) { run_exchange<Lapse::kStart>(); }
SCENARIO(relaxed_arrival) { run_exchange<Lapse::kRelease>(); }
SCENARIO(neighbour_gone) { run_exchange<Lapse::kExit>(); }

__global__ void produce(int* cells) {
  cudaTriggerProgrammaticLaunchCompletion();
  cells[threadIdx.x] = 7;
}
template <bool kWaitsFirst>
__global__ void pass_on(int* cells) {
  if (kWaitsFirst) cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
  cudaGridDependencySynchronize();
  cells[threadIdx.x] = 1;
}
// One warp waits for all, and tells them by a barrier.
__global__ void consume(const int* early, const int* late, int* out) {
  const int first = early[threadIdx.x];  // two_kernels_back: stream-race
  if (threadIdx.x < 32) cudaGridDependencySynchronize();
  __syncthreads();
  out[threadIdx.x] = first + late[threadIdx.x];
}
template <bool kFixed>
__global__ void copy_cells(const int* in, int* out) {
  if (kFixed) cudaGridDependencySynchronize();
  out[threadIdx.x] = in[threadIdx.x];  // dependent_in_graph: stream-race
}
SCENARIO(dependent_in_graph) {
  Words first(64), out(64);
  const cudaStream_t stream = new_stream();
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  produce<<<1, 64, 0, stream>>>(first);
  launch_dependent(EITHER(copy_cells), 1, 64, stream, first, out);
  cudaStreamEndCapture(stream, &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, stream);
}

SCENARIO(two_kernels_back) {
  Words first(64), second(64), out(64);
  const cudaStream_t stream = new_stream();
  produce<<<1, 64, 0, stream>>>(first);
  launch_dependent(EITHER(pass_on), 1, 64, stream, second);
  launch_dependent(consume, 1, 64, stream, first, second, out);
  out.print();
}
