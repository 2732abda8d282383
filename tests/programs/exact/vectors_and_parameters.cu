// Loads and stores of every width, cache hints, and mixed or large kernel parameters.
#include "case.h"

constexpr int kBytes = 4096;

template <class T>
__global__ void reverse_through_shared(const T* __restrict__ in, T* out) {
  __shared__ T tile[101];
  tile[threadIdx.x] = in[threadIdx.x + 1];
  __syncthreads();
  out[threadIdx.x] = tile[100 - threadIdx.x];
}

__global__ void hinted(const uint8_t* in, int4* out) {
  const int t = threadIdx.x;
  const int4 quad = __ldcg(reinterpret_cast<const int4*>(in) + t);
  const short2 pair = __ldcs(reinterpret_cast<const short2*>(in) + t);
  const signed char byte = __ldg(reinterpret_cast<const signed char*>(in) + t);
  const unsigned short word = __ldcv(reinterpret_cast<const unsigned short*>(in) + t);
  __stwt(out + t, make_int4(quad.w ^ pair.x, quad.z ^ pair.y, quad.y ^ byte, quad.x ^ word));
}

struct Mixed {
  signed char tag;
  double scale;
  short offsets[3];
  float4 vector;
  bool negate;
};

__global__ void mixed(signed char a, Mixed m, unsigned short b, int64_t c, float d, double* out) {
  const double sum = m.scale * m.offsets[threadIdx.x % 3] + m.vector.y * m.vector.w + m.tag * a + b + c * double(d);
  out[threadIdx.x] = m.negate ? -sum : sum;
}

template <int n>
struct Table {
  unsigned words[n];
};

__device__ __noinline__ unsigned pick(const unsigned* words, int i) { return words[i]; }

template <int n>
__global__ void grid_constant(const __grid_constant__ Table<n> table, unsigned* out) {
  out[threadIdx.x] = pick(table.words, threadIdx.x * 131 % n) ^ table.words[n - 1 - threadIdx.x];
}

// Writing to a parameter gives each thread its own copy.
__global__ void modified(Table<40> table, unsigned* out) {
  table.words[threadIdx.x % 40] += threadIdx.x;
  out[threadIdx.x] = table.words[threadIdx.x * 11 % 40];
}

template <int n>
Table<n> random_table(Rng& rng) {
  Table<n> table;
  for (unsigned& word : table.words) word = rng.u32();
  return table;
}

template <class T>
void reverse_as(const char* name, const uint8_t* in) {
  Buffer<uint8_t> out(kBytes);
  reverse_through_shared<<<1, 101>>>(reinterpret_cast<const T*>(in), reinterpret_cast<T*>(out.ptr));
  digest(name, out);
}

int main() {
  Rng rng(7);
  Buffer<uint8_t> in(generate<uint8_t>(kBytes, [&](size_t) { return rng.below(256); }));
#define REVERSE(T) reverse_as<T>(#T, in)
  REVERSE(char1);
  REVERSE(uchar2);
  REVERSE(char3);
  REVERSE(uchar4);
  REVERSE(short3);
  REVERSE(short4);
  REVERSE(float2);
  REVERSE(int3);
  REVERSE(float4);
  REVERSE(double2);
  REVERSE(ulonglong4_32a);

  Buffer<int4> quads(101);
  hinted<<<1, 101>>>(in, quads);
  digest("cache_hints", quads);
  Buffer<double> sums(7);
  mixed<<<1, 7>>>(-5, Mixed{-100, 0.3, {-1, 2, -32768}, {1, 2.2f, 3, 4.4f}, true}, 65535, -(1ll << 40), 1e-9f, sums);
  digest("mixed_parameters", sums);
  Buffer<unsigned> out(101);
  modified<<<1, 101>>>(random_table<40>(rng), out);
  digest("modified_parameter", out);
  grid_constant<<<1, 101>>>(random_table<1000>(rng), out.ptr);
  digest("parameter_4000_bytes", out);
  grid_constant<<<1, 101>>>(random_table<7000>(rng), out.ptr);
  digest("parameter_28000_bytes", out);
}
