// CUB device-wide reduce, scan, select and radix sort; only order-independent operations.
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include <cmath>

#include "case.h"

// Calls a CUB algorithm twice: for the size of its scratch space, then for the work.
#define RUN(algorithm, ...)                                 \
  do {                                                      \
    size_t bytes = 0;                                       \
    CHECK(cub::algorithm(nullptr, bytes, __VA_ARGS__));     \
    Buffer<char> scratch(bytes);                            \
    CHECK(cub::algorithm(scratch.ptr, bytes, __VA_ARGS__)); \
    CHECK(cudaDeviceSynchronize());                         \
  } while (0)

struct IsMultipleOf3 {
  __device__ bool operator()(unsigned x) const { return x % 3 == 0; }
};

int main() {
  constexpr int n = 30011, few = 1001;
  Rng rng(20);
  Buffer<unsigned> in(generate<unsigned>(n, [&](size_t) { return rng.u32(); })), out(n), one(1);
  RUN(DeviceReduce::Sum, in.ptr, one.ptr, n);
  digest("reduce_sum", one);
  RUN(DeviceReduce::Min, in.ptr, one.ptr, few);
  digest("reduce_min_single_tile", one);
  RUN(DeviceScan::ExclusiveSum, in.ptr, out.ptr, n);
  digest("exclusive_sum", out);
  RUN(DeviceScan::InclusiveScan, in.ptr, out.ptr, cuda::maximum<>(), n);
  digest("inclusive_max", out);

  RUN(DeviceSelect::If, in.ptr, out.ptr, one.ptr, n, IsMultipleOf3());
  auto selected = out.read();
  selected.resize(one.read()[0]);
  digest("select_if", selected);

  RUN(DeviceRadixSort::SortKeys, in.ptr, out.ptr, n);
  digest("sort_keys", out);

  // Repeated keys show that the sort is stable.
  const float edges[] = {0.0f, -0.0f, 1e-42f, -1e-42f, INFINITY, -INFINITY, 1.0f};
  Buffer<float> keys(generate<float>(n, [&](size_t i) { return i % 5 ? rng.f32(-9, 9) : edges[rng.below(7)]; }));
  Buffer<float> sorted(n);
  for (int count : {few, 12007}) {
    RUN(DeviceRadixSort::SortPairsDescending, keys.ptr, sorted.ptr, in.ptr, out.ptr, count);
    digest(count == few ? "sort_pairs_single_tile_keys" : "sort_pairs_keys", sorted);
    digest(count == few ? "sort_pairs_single_tile_values" : "sort_pairs_values", out);
  }
}
