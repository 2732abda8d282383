// Integer atomics in global and shared memory: contended final values and uncontended return values.
// flags: --extended-lambda
#include <algorithm>
#include <string>

#include "case.h"

using u64 = unsigned long long;
constexpr int kSlots = 61, kThreads = 192, kBlocks = 3;

template <class T, class Op>
__global__ void in_global(const T* in, T* slots, Op op) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  op(&slots[i * i % kSlots], in[i]);
}

template <class T, class Op>
__global__ void in_shared(const T* in, T* out, Op op) {
  __shared__ T slots[kSlots];
  const int t = threadIdx.x, i = blockIdx.x * kThreads + t;
  if (t < kSlots) slots[t] = in[t];
  __syncthreads();
  op(&slots[i * i % kSlots], in[i]);
  __syncthreads();
  if (t < kSlots) out[blockIdx.x * kSlots + t] = slots[t];
}

// Each thread owns a slot, reached through a generic pointer to either space.
template <class T, class Op>
__global__ void returned(const T* in, T* out, Op op) {
  __shared__ T slots[kThreads];
  const int t = threadIdx.x;
  T* slot = in[t] & 4 ? &slots[t] : &out[t];
  *slot = in[t];
  out[kThreads + t] = op(slot, in[kThreads + t]);
  out[2 * kThreads + t] = op(slot, in[2 * kThreads + t]);
  out[t] = *slot;
}

template <class T, class Op>
void run(const std::string& name, bool commutative, Op op) {
  Rng rng(4);
  const auto values = generate<T>(kThreads * kBlocks, [&](size_t) { return static_cast<T>(rng.u64()); });
  Buffer<T> in(values), slots(values), per_block(kBlocks * kSlots), old(3 * kThreads);
  returned<<<1, kThreads>>>(in.ptr, old.ptr, op);
  digest((name + "_returned").c_str(), old);
  if (!commutative) return;
  in_global<<<kBlocks, kThreads>>>(in.ptr, slots.ptr, op);
  digest((name + "_global").c_str(), slots);
  in_shared<<<kBlocks, kThreads>>>(in.ptr, per_block.ptr, op);
  digest((name + "_shared").c_str(), per_block);
}

template <class T>
__device__ T multiply_by_cas(T* p, T factor) {
  T seen = 0, expected;
  do {
    expected = seen;
    seen = atomicCAS(p, expected, T(u64(expected) * factor));
  } while (seen != expected);
  return seen;
}

__global__ void take_tickets(unsigned* next, unsigned* tickets) {
  tickets[blockIdx.x * kThreads + threadIdx.x] = threadIdx.x % 3 ? atomicAdd(next, 1) : 0;
}

int main() {
#define RUN(T, name, commutative, ...) run<T>(name, commutative, [] __device__(T * p, T x) { return __VA_ARGS__; })
  RUN(unsigned, "add", true, atomicAdd(p, x));
  RUN(unsigned, "sub", true, atomicSub(p, x));
  RUN(int, "min_signed", true, atomicMin(p, x));
  RUN(unsigned, "max_unsigned", true, atomicMax(p, x));
  RUN(unsigned, "and", true, atomicAnd(p, ~(1u << x % 32)));
  RUN(unsigned, "or", true, atomicOr(p, 1u << x % 32));
  RUN(unsigned, "xor", true, atomicXor(p, x));
  RUN(unsigned, "inc", true, atomicInc(p, 6));
  RUN(unsigned, "dec", true, atomicDec(p, 6));
  RUN(unsigned, "exch", false, atomicExch(p, x));
  RUN(unsigned, "cas", true, multiply_by_cas(p, x | 1));
  RUN(unsigned short, "cas_16", true, multiply_by_cas<unsigned short>(p, x | 1));
  RUN(u64, "add_64", true, atomicAdd(p, x));
  RUN(long long, "max_signed_64", true, atomicMax(p, x));
  RUN(u64, "min_unsigned_64", true, atomicMin(p, x));
  RUN(u64, "xor_64", true, atomicXor(p, x));
  RUN(u64, "exch_64", false, atomicExch(p, x));
  RUN(u64, "cas_64", true, multiply_by_cas(p, x | 1));

  Buffer<unsigned> next(std::vector<unsigned>{1}), tickets(kThreads * kBlocks);
  take_tickets<<<kBlocks, kThreads>>>(next, tickets);
  auto sorted = tickets.read();
  std::sort(sorted.begin(), sorted.end());
  digest("tickets", sorted);
}
