// Key-value bitonic sort: short strides in shared memory, long strides in global memory.
#include "case.h"

constexpr int kCount = 8192, kTile = 512;

struct alignas(8) Record {
  float key;
  unsigned value;
};

__device__ void order(Record& a, Record& b, bool ascending) {
  const bool greater = a.key > b.key || (a.key == b.key && a.value > b.value);
  if (greater == ascending) {
    const Record old = a;
    a = b;
    b = old;
  }
}

__device__ int lower_partner(int thread, int stride) { return 2 * thread - (thread & (stride - 1)); }

__global__ void merge_global(Record* records, int size, int stride) {
  const int i = lower_partner(blockIdx.x * blockDim.x + threadIdx.x, stride);
  order(records[i], records[i + stride], (i & size) == 0);
}

__global__ void merge_shared(Record* records, int first_size, int last_size) {
  __shared__ Record tile[kTile];
  const int base = blockIdx.x * kTile;
  for (int i = threadIdx.x; i < kTile; i += blockDim.x) tile[i] = records[base + i];
  for (int size = first_size; size <= last_size; size *= 2) {
    for (int stride = min(size, kTile) / 2; stride > 0; stride /= 2) {
      __syncthreads();
      const int i = lower_partner(threadIdx.x, stride);
      order(tile[i], tile[i + stride], ((base + i) & size) == 0);
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < kTile; i += blockDim.x) records[base + i] = tile[i];
}

int main() {
  Rng rng(1);
  Buffer<Record> records(generate<Record>(kCount, [&](size_t i) { return Record{rng.f32(-9, 9), unsigned(i)}; }));
  merge_shared<<<kCount / kTile, kTile / 2>>>(records, 2, kTile);
  digest("tiles", records);
  for (int size = 2 * kTile; size <= kCount; size *= 2) {
    for (int stride = size / 2; stride >= kTile; stride /= 2)
      merge_global<<<kCount / 256, 128>>>(records, size, stride);
    merge_shared<<<kCount / kTile, kTile / 2>>>(records, size, size);
  }
  digest("sorted", records);
}
