// Lanes of one warp that wait for each other, which needs independent thread scheduling.
#include <cuda/atomic>

#include "case.h"

// The critical section is commutative, so the order of entry does not matter.
__global__ void spin_lock(int* lock, volatile unsigned* totals) {
  while (atomicCAS(lock, 0, 1) != 0) {
  }
  __threadfence();
  totals[0] = totals[0] + threadIdx.x * threadIdx.x;
  totals[1] = totals[1] * (2 * threadIdx.x + 3);
  __threadfence();
  atomicExch(lock, 0);
}

// Lanes take turns in a fixed shuffled order.
__global__ void take_turns(unsigned* out) {
  __shared__ unsigned turn_word, chain;
  if (threadIdx.x == 0) turn_word = 0, chain = 1;
  __syncthreads();
  cuda::atomic_ref<unsigned, cuda::thread_scope_block> turn(turn_word);
  const unsigned mine = (threadIdx.x * 13 + 5) % blockDim.x;
  while (turn.load(cuda::memory_order_acquire) != mine) __nanosleep(20);
  out[threadIdx.x] = chain = chain * 31 + threadIdx.x;
  turn.store(mine + 1, cuda::memory_order_release);
}

// Neighbouring lanes on the two arms of a branch pass a value back and forth.
__global__ void ping_pong(unsigned* out) {
  __shared__ unsigned clocks[16], values[16];
  const int pair = threadIdx.x / 2;
  if (threadIdx.x % 2 == 0) clocks[pair] = 0, values[pair] = pair;
  __syncwarp();
  cuda::atomic_ref<unsigned, cuda::thread_scope_block> clock(clocks[pair]);
  if (threadIdx.x % 2 == 0) {
    for (unsigned t = 0; t < 8; t += 2) {
      while (clock.load(cuda::memory_order_acquire) != t) {
      }
      out[threadIdx.x] = values[pair] = values[pair] * 5 + 1;
      clock.store(t + 1, cuda::memory_order_release);
    }
  } else {
    for (unsigned t = 1; t < 8; t += 2) {
      while (clock.load(cuda::memory_order_acquire) != t) {
      }
      out[threadIdx.x] = values[pair] ^= values[pair] << 7;
      clock.store(t + 1, cuda::memory_order_release);
    }
  }
}

int main() {
  Buffer<int> lock(std::vector<int>{0});
  Buffer<unsigned> totals(std::vector<unsigned>{0, 1}), chain(32), rally(32);
  spin_lock<<<1, 32>>>(lock, totals);
  digest("spin_lock", totals);
  take_turns<<<1, 32>>>(chain);
  digest("take_turns", chain);
  ping_pong<<<1, 32>>>(rally);
  digest("ping_pong", rally);
}
