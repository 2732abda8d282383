// CUB's radix sort of four million pairs.
#include <cub/device/device_radix_sort.cuh>

#include <algorithm>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

int main() {
  constexpr int kCount = 1 << 22;
  constexpr size_t kBytes = kCount * sizeof(unsigned);
  std::vector<unsigned> keys(kCount), places(kCount);
  std::generate(keys.begin(), keys.end(), std::mt19937());
  std::iota(places.begin(), places.end(), 0);

  unsigned* arrays[4];
  for (unsigned*& array : arrays) cudaMalloc(&array, kBytes);
  cudaMemcpy(arrays[0], keys.data(), kBytes, cudaMemcpyHostToDevice);
  cudaMemcpy(arrays[2], places.data(), kBytes, cudaMemcpyHostToDevice);
  void* scratch = nullptr;
  size_t scratch_bytes = 0;
  cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, arrays[0], arrays[1], arrays[2], arrays[3], kCount);
  cudaMalloc(&scratch, scratch_bytes);
  cub::DeviceRadixSort::SortPairs(scratch, scratch_bytes, arrays[0], arrays[1], arrays[2], arrays[3], kCount);
  if (cudaMemcpy(places.data(), arrays[3], kBytes, cudaMemcpyDeviceToHost) != cudaSuccess) return 1;

  // The sort is stable, so no place can come twice in a strict order.
  const auto is_out_of_order = [&](unsigned a, unsigned b) { return std::pair(keys[a], a) >= std::pair(keys[b], b); };
  const bool is_sorted = std::adjacent_find(places.begin(), places.end(), is_out_of_order) == places.end();
  puts(is_sorted ? "sorted" : "not sorted");
  return is_sorted ? 0 : 1;
}
