// Clusters: st.async, red.async, remote mbarrier arrivals, shared-to-shared bulk copies and remote atomics.
// needs: sm_90
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include "case.h"

namespace cg = cooperative_groups;
constexpr int kCluster = 4, kBlocks = 8, kThreads = 64;

enum Message {
  kStore32,
  kStore64,
  kStoreVector,
  kAdd32,
  kAdd64,
  kMinSigned,
  kXor,
  kIncrement,
  kArrive,
  kBulkCopy,
  kBulkAdd
};

__device__ unsigned local(const void* p) { return __cvta_generic_to_shared(p); }

__device__ unsigned remote(const void* p, unsigned rank) {
  unsigned address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(local(p)), "r"(rank));
  return address;
}

#define COMPLETE ".mbarrier::complete_tx::bytes"
#define SEND(instruction, value)                                                                                     \
  asm volatile(instruction " [%0], " value ", [%1];" ::"r"(to), "r"(signal), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w), \
               "l"(wide)                                                                                             \
               : "memory")
#define REDUCE(op, value) SEND("red.async.relaxed.cluster.shared::cluster" COMPLETE op, value)

// Each block sends to the next one in its cluster.
template <Message message>
__global__ void __cluster_dims__(kCluster) pass(const uint4* in, unsigned bytes, uint4* out) {
  __shared__ uint4 inbox[kThreads], outbox[kThreads];
  __shared__ uint64_t barrier;
  const auto cluster = cg::this_cluster();
  const unsigned t = threadIdx.x, i = blockIdx.x * kThreads + t, next = (cluster.block_rank() + 1) % kCluster;
  const uint4 v = outbox[t] = in[i];
  const uint64_t wide = uint64_t(v.y) << 32 | v.x;
  inbox[t] = in[kBlocks * kThreads + i];
  if (t == 0) {
    asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(local(&barrier)), "r"(message == kArrive ? kThreads + 1 : 1)
                 : "memory");
    asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(local(&barrier)), "r"(bytes) : "memory");
  }
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async;" ::: "memory");
  cluster.sync();
  const unsigned to = remote(&inbox[t ^ 5], next), signal = remote(&barrier, next);
  if constexpr (message == kStore32) SEND("st.async.weak.shared::cluster" COMPLETE ".b32", "%2");
  if constexpr (message == kStore64) SEND("st.async.weak.shared::cluster" COMPLETE ".b64", "%6");
  if constexpr (message == kStoreVector) SEND("st.async.weak.shared::cluster" COMPLETE ".v4.b32", "{%2, %3, %4, %5}");
  if constexpr (message == kAdd32) REDUCE(".add.u32", "%2");
  if constexpr (message == kAdd64) REDUCE(".add.u64", "%6");
  if constexpr (message == kMinSigned) REDUCE(".min.s32", "%2");
  if constexpr (message == kXor) REDUCE(".xor.b32", "%2");
  if constexpr (message == kIncrement) REDUCE(".inc.u32", "%2");
  if constexpr (message == kArrive) {
    *cluster.map_shared_rank(&inbox[t ^ 5], next) = v;
    asm volatile("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];" ::"r"(signal) : "memory");
  }
  if (message == kBulkCopy && t == 0) {
    asm volatile("cp.async.bulk.shared::cluster.shared::cta" COMPLETE " [%0], [%1], %2, [%3];" ::"r"(to),
                 "r"(local(outbox)), "r"(bytes), "r"(signal)
                 : "memory");
  }
  if (message == kBulkAdd && t == 0) {
    asm volatile("cp.reduce.async.bulk.shared::cluster.shared::cta" COMPLETE ".add.u32 [%0], [%1], %2, [%3];" ::"r"(to),
                 "r"(local(outbox)), "r"(bytes), "r"(signal)
                 : "memory");
  }
  for (unsigned done = 0; !done;) {
    asm volatile(
        "{ .reg .pred p; mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%1], 0;"
        "selp.u32 %0, 1, 0, p; }"
        : "=r"(done)
        : "r"(local(&barrier))
        : "memory");
  }
  out[i] = inbox[t];
  cluster.sync();
}

// The floating-point terms are small multiples of 1/4, so their sums are exact in any order.
// A 64-bit min or xor on another block's memory runs as a plain load and store, which loses updates under contention,
// so those variants give each bin to one thread.
template <class T, class Update>
__global__ void __cluster_dims__(2, 2) remote_atomics(const uint4* in, Update update, bool contended, T* out) {
  __shared__ T bins[8];
  const auto cluster = cg::this_cluster();
  const int block = blockIdx.y * gridDim.x + blockIdx.x;
  if (threadIdx.x < 8) bins[threadIdx.x] = T(100);
  cluster.sync();
  const uint4 v = in[block * kThreads + threadIdx.x];
  const unsigned bin = contended ? v.x % 8 : threadIdx.x;
  const unsigned rank = (contended ? v.y : cluster.block_rank() + threadIdx.x) % kCluster;
  if (bin < 8) update(cluster.map_shared_rank(&bins[bin], rank), uint64_t(v.z) << 32 | v.w);
  cluster.sync();
  if (threadIdx.x < 8) out[block * 8 + threadIdx.x] = bins[threadIdx.x];
}

struct Add {
  template <class T>
  __device__ void operator()(T* p, uint64_t v) const {
    atomicAdd(p, T(v));
  }
};
struct AddQuarters {
  template <class T>
  __device__ void operator()(T* p, uint64_t v) const {
    atomicAdd(p, T(v % 16 * 0.25f));
  }
};
struct Min {
  template <class T>
  __device__ void operator()(T* p, uint64_t v) const {
    atomicMin(p, T(v));
  }
};
struct Xor {
  template <class T>
  __device__ void operator()(T* p, uint64_t v) const {
    atomicXor(p, T(v));
  }
};
struct MultiplyByCas {
  template <class T>
  __device__ void operator()(T* p, uint64_t v) const {
    for (T expected = 0, seen; (seen = atomicCAS(p, expected, expected * T(v | 1))) != expected;) expected = seen;
  }
};

template <Message message>
void run_pass(const char* name, const uint4* in, unsigned bytes) {
  Buffer<uint4> out(kBlocks * kThreads);
  pass<message><<<kBlocks, kThreads>>>(in, bytes, out);
  digest(name, out);
}

template <class T, class Update>
void run_atomics(const char* name, const uint4* in, bool contended = true) {
  Buffer<T> out(kBlocks * 8);
  remote_atomics<T, Update><<<dim3(4, 2), kThreads>>>(in, Update(), contended, out);
  digest(name, out);
}

int main() {
  Rng rng(46);
  Buffer<uint4> in(generate<uint4>(2 * kBlocks * kThreads, [&](size_t) {
    return uint4{rng.u32(), rng.u32(), rng.u32(), rng.u32()};
  }));
  run_pass<kStore32>("st_async_b32", in, kThreads * 4);
  run_pass<kStore64>("st_async_b64", in, kThreads * 8);
  run_pass<kStoreVector>("st_async_v4", in, kThreads * 16);
  run_pass<kAdd32>("red_async_add_u32", in, kThreads * 4);
  run_pass<kAdd64>("red_async_add_u64", in, kThreads * 8);
  run_pass<kMinSigned>("red_async_min_s32", in, kThreads * 4);
  run_pass<kXor>("red_async_xor", in, kThreads * 4);
  run_pass<kIncrement>("red_async_inc", in, kThreads * 4);
  run_pass<kArrive>("remote_arrive", in, 0);
  run_pass<kBulkCopy>("bulk_copy_shared_to_shared", in, 784);
  run_pass<kBulkAdd>("bulk_add_shared_to_shared", in, 784);
  run_atomics<unsigned, Add>("atomic_add_u32", in);
  run_atomics<unsigned long long, Add>("atomic_add_u64", in);
  run_atomics<float, AddQuarters>("atomic_add_f32", in);
  run_atomics<double, AddQuarters>("atomic_add_f64", in);
  run_atomics<half, AddQuarters>("atomic_add_f16", in);
  run_atomics<int, Min>("atomic_min_s32", in);
  run_atomics<long long, Min>("atomic_min_s64_uncontended", in, false);
  run_atomics<unsigned long long, Xor>("atomic_xor_b64_uncontended", in, false);
  run_atomics<unsigned, MultiplyByCas>("atomic_cas_b32", in);
  run_atomics<unsigned long long, MultiplyByCas>("atomic_cas_b64", in);
}
