// Application: frontier-queue breadth-first search over a sparse graph with a few hubs.
#include <algorithm>

#include "case.h"

constexpr int kNodes = 5003, kUnseen = INT32_MAX;

// The order of the next frontier varies, but its members and their depths do not.
__global__ void expand(const int* offsets, const int* edges, const int* frontier, int size, int level, int* depths,
                       int* next, int* next_size) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= size) return;
  const int node = frontier[i];
  for (int e = offsets[node]; e < offsets[node + 1]; ++e)
    if (atomicCAS(&depths[edges[e]], kUnseen, level) == kUnseen) next[atomicAdd(next_size, 1)] = edges[e];
}

// One warp per node offers it as parent to its children; the lowest offer wins.
__global__ void choose_parents(const int* offsets, const int* edges, const int* depths, int* parents) {
  const int node = (blockIdx.x * blockDim.x + threadIdx.x) / 32;
  if (node >= kNodes || depths[node] == kUnseen) return;
  for (int e = offsets[node] + threadIdx.x % 32; e < offsets[node + 1]; e += 32)
    if (depths[edges[e]] == depths[node] + 1) atomicMin(&parents[edges[e]], node);
}

int main() {
  Rng rng(25);
  std::vector<int> host_offsets = {0}, host_edges;
  for (int node = 0; node < kNodes; ++node) {
    for (int degree = node % 500 == 0 ? 70 : rng.below(6); degree > 0; --degree)
      host_edges.push_back(rng.below(kNodes));
    host_offsets.push_back(host_edges.size());
  }
  Buffer<int> offsets(host_offsets), edges(host_edges), frontier(kNodes), next(kNodes), next_size(1);
  Buffer<int> depths(generate<int>(kNodes, [](size_t i) { return i ? kUnseen : 0; }));
  frontier.zero();

  std::vector<int> sizes = {1}, visited;
  while (sizes.back() > 0) {
    next_size.zero();
    expand<<<(sizes.back() + 127) / 128, 128>>>(offsets, edges, frontier, sizes.back(), sizes.size(), depths, next,
                                                next_size);
    sizes.push_back(next_size.read()[0]);
    auto found = next.read();
    std::sort(found.begin(), found.begin() + sizes.back());
    visited.insert(visited.end(), found.begin(), found.begin() + sizes.back());
    std::swap(frontier.ptr, next.ptr);
  }
  digest("frontier_sizes", sizes);
  digest("frontiers", visited);
  digest("depths", depths);
  Buffer<int> parents(std::vector<int>(kNodes, kUnseen));
  choose_parents<<<(kNodes + 7) / 8, 256>>>(offsets, edges, depths, parents);
  digest("parents", parents);
}
