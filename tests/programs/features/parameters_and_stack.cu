// Kernel parameters beyond 4 KB, __grid_constant__, generic pointers into every space, and alloca.
#include <alloca.h>

#include "case.h"

constexpr int kThreads = 64;

template <int n>
struct Table {
  unsigned values[n];
};
struct Mixed {
  char tag;
  double scale;
  short offsets[5];
  float4 bias;
};

__constant__ unsigned constant_table[256];
__device__ unsigned global_table[256];

__device__ __noinline__ unsigned fold(const unsigned* values, int count, int start) {
  unsigned hash = 0;
  for (int i = 0; i < 9; ++i) hash = hash * 31 + values[(start + i * 131) % count];
  return hash;
}

template <int n>
__global__ void large_parameter(char first, Table<n> table, int last, unsigned* out) {
  out[threadIdx.x] = first + table.values[(threadIdx.x * 997) % n] * 3 + table.values[n - 1] + table.values[last];
}

template <int n>
__global__ void grid_constant(const __grid_constant__ Table<n> table, unsigned* out) {
  out[threadIdx.x] = fold(table.values, n, threadIdx.x * 113);
}

__global__ void modified_parameter(Table<40> table, unsigned* out) {
  table.values[threadIdx.x % 40] += threadIdx.x;
  out[threadIdx.x] = fold(table.values, 40, threadIdx.x);
}

__global__ void mixed_parameter(bool negate, const __grid_constant__ Mixed m, unsigned* out) {
  const double value = m.scale * m.offsets[threadIdx.x % 5] + (&m.bias.x)[threadIdx.x % 4] + m.tag;
  out[threadIdx.x] = __float_as_uint(negate ? -value : value);
}

__global__ void generic_constant(unsigned* out) { out[threadIdx.x] = fold(constant_table + threadIdx.x, 128, 3); }

__device__ __noinline__ unsigned space_of(const void* p) {
  return __isGlobal(p) * 1 + __isShared(p) * 2 + __isLocal(p) * 4 + __isConstant(p) * 8;
}

template <bool query>
__global__ void every_space(unsigned* out) {
  __shared__ unsigned shared_table[kThreads];
  unsigned local_table[16];
  for (int i = 0; i < 16; ++i) local_table[i] = global_table[i] * threadIdx.x;
  shared_table[threadIdx.x] = ~constant_table[threadIdx.x];
  __syncthreads();
  const unsigned* const tables[] = {constant_table, global_table, shared_table, local_table};
  const unsigned* table = tables[global_table[threadIdx.x] % 4];
  out[threadIdx.x] = query ? space_of(table) : fold(table, 16, threadIdx.x);
}

__device__ __noinline__ unsigned with_alloca(unsigned seed, int depth) {
  const int count = seed % 23 + 1;
  unsigned* scratch = static_cast<unsigned*>(alloca(count * sizeof(unsigned)));
  for (int i = 0; i < count; ++i) scratch[i] = seed = seed * 1664525 + 1013904223;
  const unsigned inner = depth > 0 ? with_alloca(seed >> 7, depth - 1) : 0;
  return inner + fold(scratch, count, inner % 64);
}

__global__ void dynamic_stack(int depth, unsigned* out) {
  out[threadIdx.x] = with_alloca(global_table[threadIdx.x], threadIdx.x % (depth + 1));
}

template <int n>
Table<n> random_table(Rng& rng) {
  Table<n> table;
  for (unsigned& value : table.values) value = rng.u32();
  return table;
}

int main() {
  Rng rng(53);
  CHECK(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
  CHECK(cudaMemcpyToSymbol(constant_table, random_table<256>(rng).values, sizeof constant_table));
  CHECK(cudaMemcpyToSymbol(global_table, random_table<256>(rng).values, sizeof global_table));
  Buffer<unsigned> out(kThreads);
  large_parameter<1250><<<1, kThreads>>>('a', random_table<1250>(rng), 1100, out);
  digest("parameter_5_kb", out);
  large_parameter<8000><<<1, kThreads>>>('b', random_table<8000>(rng), 7001, out);
  digest("parameter_32_kb", out);
  grid_constant<50><<<1, kThreads>>>(random_table<50>(rng), out);
  digest("grid_constant_small", out);
  grid_constant<4000><<<1, kThreads>>>(random_table<4000>(rng), out);
  digest("grid_constant_16_kb", out);
  modified_parameter<<<1, kThreads>>>(random_table<40>(rng), out);
  digest("modified_parameter", out);
  mixed_parameter<<<1, kThreads>>>(true, Mixed{'x', 0.37, {-5, 9, 300, -2000, 1}, {0.5f, 1.5f, -7, 3}}, out);
  digest("mixed_alignment", out);
  generic_constant<<<1, kThreads>>>(out);
  digest("generic_pointer_to_constant", out);
  every_space<false><<<1, kThreads>>>(out);
  digest("generic_pointer_to_every_space", out);
  every_space<true><<<1, kThreads>>>(out);
  digest("space_queries", out);
  dynamic_stack<<<1, kThreads>>>(0, out);
  digest("alloca", out);
  dynamic_stack<<<1, kThreads>>>(4, out);
  digest("alloca_in_recursion", out);
}
