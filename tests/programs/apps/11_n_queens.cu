// Counts N-queens solutions by recursion, with threads drawing two-row prefixes from a shared queue.
#include "case.h"

__device__ unsigned next_task;

__device__ __noinline__ unsigned solve(unsigned board, unsigned columns, unsigned left, unsigned right,
                                       unsigned* nodes) {
  ++*nodes;
  if (columns == board) return 1;
  unsigned solutions = 0;
  for (unsigned open = board & ~(columns | left | right); open; open &= open - 1) {
    const unsigned queen = 1u << (__ffs(open) - 1);
    solutions += solve(board, columns | queen, (left | queen) << 1, (right | queen) >> 1, nodes);
  }
  return solutions;
}

__global__ void search(int n, uint2* per_prefix, unsigned long long* total) {
  for (unsigned task = atomicAdd(&next_task, 1); task < n * n; task = atomicAdd(&next_task, 1)) {
    const int first = task / n, second = task % n;
    if (abs(first - second) < 2) {
      per_prefix[task] = make_uint2(0, 0);
      continue;
    }
    const unsigned a = 1u << first, b = 1u << second;
    unsigned nodes = 0;
    const unsigned solutions = solve((1u << n) - 1, a | b, a << 2 | b << 1, a >> 2 | b >> 1, &nodes);
    per_prefix[task] = make_uint2(solutions, nodes);
    atomicAdd(total, solutions);
  }
}

int main() {
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  for (int n = 6; n <= 9; ++n) {
    const unsigned first_task = 0;
    CHECK(cudaMemcpyToSymbol(next_task, &first_task, sizeof first_task));
    Buffer<uint2> per_prefix(n * n);
    Buffer<unsigned long long> total(1);
    total.zero();
    search<<<2, 24>>>(n, per_prefix, total);
    std::printf("queens_%d %llu\n", n, total.read()[0]);
    digest("per_prefix", per_prefix);
  }
}
