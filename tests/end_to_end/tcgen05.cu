// A small pipeline on tensor memory, which its argument may break in one place. It prints how many results are wrong.
#include <cooperative_groups.h>
#include <cuda_bf16.h>

#include <cstring>

#include "case.h"
#include "tcgen05.h"

constexpr int kRows = 128, kColumns = 16, kDepth = 16, kSteps = 3;

constexpr const char* kFlaws[] = {"none",          "no_wait_for_result", "no_wait_for_operands", "no_proxy_fence",
                                  "no_store_wait", "no_first_sums",      "early_dealloc",        "no_dealloc",
                                  "wrong_dealloc", "late_alloc",         "too_much_alloc",       "wrong_column",
                                  "wrong_shape",   "wrong_swizzle",      "wrong_stride"};
enum Flaw {
  kNone,
  kNoWaitForResult,
  kNoWaitForOperands,
  kNoProxyFence,
  kNoStoreWait,
  kNoFirstSums,
  kEarlyDealloc,
  kNoDealloc,
  kWrongDealloc,
  kLateAlloc,
  kTooMuchAlloc,
  kWrongColumn,
  kWrongShape,
  kWrongSwizzle,
  kWrongStride,
};

__host__ __device__ int element(int step, int index, int k) { return (step * 5 + index * 3 + k * k) % 7 - 3; }

constexpr __device__ uint32_t descriptor_for(uint32_t rows, uint32_t columns) {
  return 1 << 4 | 1 << 7 | 1 << 10 | columns >> 3 << 17 | rows >> 4 << 24;
}

template <int kCount>
struct alignas(128) Operand {
  __nv_bfloat16 elements[kCount / 8][2][8][8];

  __device__ void fill(int step, int first) {
    const int i = threadIdx.x;
    for (int k = 0; i < kCount && k < kDepth; ++k) elements[i / 8][k / 8][i % 8][k % 8] = element(step, first + i, k);
  }
  __device__ uint64_t descriptor(uint32_t stride = 256) const { return matrix_descriptor(elements, 128, stride); }
};

__global__ void pipeline(Flaw flaw, float* out) {
  __shared__ Operand<kRows> a;
  __shared__ Operand<kColumns> b;
  __shared__ uint64_t done;
  __shared__ uint32_t columns, more;
  if (threadIdx.x < 32) {
    allocate(&columns, 32);
    if (flaw == kTooMuchAlloc) allocate(&more, 512);
    asm volatile("tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;");
    if (flaw == kLateAlloc) allocate(&more, 32);
  }
  if (threadIdx.x == 0) initialise(&done);
  __syncthreads();
  const uint32_t own = columns + own_lanes();
  for (int j = 0; flaw != kNoFirstSums && j < kColumns; ++j) store_column(own + j, __float_as_uint(j));
  if (flaw != kNoStoreWait) wait_for_stores();

  for (int step = 0; step < kSteps; ++step) {
    a.fill(step, 0);
    b.fill(step, 0);
    if (flaw != kNoProxyFence) fence_proxy();
    __syncthreads();
    if (threadIdx.x == 0) {
      const uint64_t of_b =
          b.descriptor(flaw == kWrongStride ? 100'000 : 256) | uint64_t{flaw == kWrongSwizzle ? 3U : 0U} << 61;
      asm volatile(
          "tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, 1;" ::"r"(columns + (flaw == kWrongColumn ? 24 : 0)),
          "l"(a.descriptor()), "l"(of_b), "r"(descriptor_for(flaw == kWrongShape ? 96 : kRows, kColumns))
          : "memory");
      if (flaw != kNoWaitForOperands || step == kSteps - 1) commit(&done);
    }
    if (flaw == kNoWaitForOperands) {
      __syncthreads();
      if (step == kSteps - 1) wait_on(&done, 0);
    } else if (flaw != kNoWaitForResult || step != kSteps - 1) {
      wait_on(&done, step % 2);
    }
  }
  for (int j = 0; j < kColumns; ++j) out[threadIdx.x * kColumns + j] = __uint_as_float(load_column(own + j));
  if (flaw != kEarlyDealloc) __syncthreads();
  if (threadIdx.x / 32 == 3 && flaw != kNoDealloc) deallocate(columns + (flaw == kWrongDealloc ? 64 : 0), 32);
}

// Each block has its own rows of A, and half of the columns of B.
__global__ __cluster_dims__(2) void pair(float* out) {
  __shared__ Operand<kRows> a;
  __shared__ Operand<kColumns / 2> b;
  __shared__ uint64_t done;
  __shared__ uint32_t columns;
  const auto cluster = cooperative_groups::this_cluster();
  if (threadIdx.x == 0) initialise(&done);
  cluster.sync();
  if (threadIdx.x < 32)
    asm volatile("tcgen05.alloc.cta_group::2.sync.aligned.shared::cta.b32 [%0], 32;" ::"r"(shared_address(&columns))
                 : "memory");
  a.fill(0, blockIdx.x * kRows);
  b.fill(0, blockIdx.x * kColumns / 2);
  fence_proxy();
  cluster.sync();
  if (blockIdx.x == 0 && threadIdx.x == 0) {
    asm volatile("tcgen05.mma.cta_group::2.kind::f16 [%0], %1, %2, %3, 0;" ::"r"(columns), "l"(a.descriptor()),
                 "l"(b.descriptor()), "r"(descriptor_for(2 * kRows, kColumns))
                 : "memory");
    asm volatile("tcgen05.commit.cta_group::2.mbarrier::arrive::one.multicast::cluster.b64 [%0], %1;" ::"r"(
                     shared_address(&done)),
                 "h"(uint16_t{3})
                 : "memory");
  }
  wait_on(&done, 0);
  for (int j = 0; j < kColumns; ++j)
    out[(blockIdx.x * kRows + threadIdx.x) * kColumns + j] = __uint_as_float(load_column(columns + own_lanes() + j));
  cluster.sync();
  if (threadIdx.x < 32) asm volatile("tcgen05.dealloc.cta_group::2.sync.aligned.b32 %0, 32;" ::"r"(columns));
}

// One warp multiplies, and another waits for each product with a time limit, as CUTLASS does.
__global__ void roles(int products) {
  __shared__ Operand<256> operand;
  __shared__ uint64_t done, seen;
  __shared__ uint32_t columns;
  const auto wait_with_limit = [](uint64_t* mbarrier, uint32_t parity) {
    asm volatile("{ .reg .pred p; L: mbarrier.try_wait.parity.shared.b64 p, [%0], %1, 10000000; @!p bra L; }" ::"r"(
                     shared_address(mbarrier)),
                 "r"(parity)
                 : "memory");
  };
  operand.fill(0, 0);
  fence_proxy();
  if (__shfl_sync(~0U, threadIdx.x / 32, 0) != 0) {
    asm volatile("barrier.sync 0;" ::: "memory");
    for (int i = 0; threadIdx.x == 32 && i < products; ++i) {
      wait_with_limit(&done, i % 2);
      asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&seen)) : "memory");
    }
    return;
  }
  if (threadIdx.x == 0) initialise(&done), initialise(&seen);
  allocate(&columns, 256);
  asm volatile("barrier.sync 0;" ::: "memory");
  for (int i = 0; threadIdx.x == 0 && i < products; ++i) {
    for (int step = 0; step < 16; ++step)
      asm volatile("tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %1, %2, 0;" ::"r"(columns), "l"(operand.descriptor()),
                   "r"(descriptor_for(128, 256))
                   : "memory");
    commit(&done);
    wait_with_limit(&seen, i % 2);
  }
  __syncwarp();
  deallocate(columns, 256);
}

// The first warp tests an mbarrier, before or after it sleeps for as long as the second takes to arrive there.
__global__ void test_and_sleep(bool tests_first, uint32_t* out) {
  __shared__ uint64_t done;
  if (threadIdx.x == 0) initialise(&done);
  __syncthreads();
  if (threadIdx.x == 32) {
    __nanosleep(20'000);
    asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared_address(&done)) : "memory");
  }
  if (threadIdx.x != 0) return;
  // By the end of this loop, the interpreter has run the other warp.
  for (int i = 0; i < 200; ++i) __nanosleep(0);
  if (!tests_first) __nanosleep(20'000);
  asm volatile(
      "{ .reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], 0; nanosleep.u32 %2; selp.u32 %0, 1, 0, p; }"
      : "=r"(*out)
      : "r"(shared_address(&done)), "r"(tests_first ? 20'000 : 0)
      : "memory");
}

// Counts how often the work of each block is done, then how many blocks started, and the most work that one did.
__global__ void take_over(int* counts) {
  __shared__ uint4 response;
  __shared__ uint64_t done;
  initialise(&done);
  atomicAdd(counts + gridDim.x * gridDim.y, 1);
  uint32_t x = blockIdx.x, y = blockIdx.y;
  for (uint32_t parity = 0, has_work = 1, pieces = 1; has_work; parity ^= 1, ++pieces) {
    atomicMax(counts + gridDim.x * gridDim.y + 1, pieces);
    atomicAdd(counts + y * gridDim.x + x, 1);
    fence_proxy();
    asm volatile(
        "mbarrier.arrive.expect_tx.shared.b64 _, [%1], 16;"
        "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128 [%0], [%1];" ::"r"(
            shared_address(&response)),
        "r"(shared_address(&done))
        : "memory");
    wait_on(&done, parity);
    asm volatile(
        "{ .reg .b128 r; .reg .pred p; ld.shared.b128 r, [%3];"
        "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 p, r; selp.u32 %0, 1, 0, p;"
        "@p clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%1, %2, _, _}, r; }"
        : "=r"(has_work), "+r"(x), "+r"(y)
        : "r"(shared_address(&response))
        : "memory");
  }
}

int wrong_in(const std::vector<float>& out, int steps, bool starts_at_column) {
  int wrong = 0;
  for (size_t at = 0; at < out.size(); ++at) {
    const int row = at / kColumns, column = at % kColumns;
    int sum = starts_at_column ? column : 0;
    for (int term = 0; term < steps * kDepth; ++term)
      sum += element(term / kDepth, row, term % kDepth) * element(term / kDepth, column, term % kDepth);
    wrong += out[at] != sum;
  }
  return wrong;
}

int main(int, char** arguments) {
  const auto is = [&](const char* name) { return std::strcmp(arguments[1], name) == 0; };
  if (is("roles")) {
    roles<<<1, 256>>>(100);
    return cudaDeviceSynchronize();
  }
  if (is("early_test") || is("late_test")) {
    const Buffer<uint32_t> passed(1);
    test_and_sleep<<<1, 64>>>(is("early_test"), passed);
    return passed.read()[0] != 1;
  }
  if (is("take_over") || is("take_over_timed") || is("take_over_evenly")) {
    const int blocks = 100 * (is("take_over_evenly") ? 120 : 60), resident = 148 * 32;
    Buffer<int> counts(blocks + 2);
    counts.zero();
    if (cudaEvent_t start; is("take_over_timed")) cudaEventCreate(&start), cudaEventRecord(start);
    take_over<<<dim3(100, blocks / 100), 1>>>(counts);
    const std::vector<int> seen = counts.read();
    int wrong = seen[blocks] == blocks || (is("take_over_evenly") && seen.back() > blocks / resident + 1);
    for (int i = 0; i < blocks; ++i) wrong += seen[i] != 1;
    std::printf("%d wrong\n", wrong);
    return 0;
  }
  const Buffer<float> out((is("pair") ? 2 : 1) * kRows * kColumns);
  if (is("pair")) pair<<<2, kRows>>>(out);
  for (int flaw = 0; flaw <= kWrongStride; ++flaw) {
    if (is(kFlaws[flaw])) pipeline<<<1, kRows>>>(static_cast<Flaw>(flaw), out);
  }
  CHECK(cudaDeviceSynchronize());
  std::printf("%d wrong\n", is("pair") ? wrong_in(out.read(), 1, false) : wrong_in(out.read(), kSteps, true));
}
