// Forms that only Blackwell has, each held to what PTX or CUTLASS says of it. The first argument names one.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cmath>
#include <cstring>
#include <map>
#include <string>

#include "case.h"

__device__ unsigned shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Defines a type that rounds copies of one value stochastically, and reads an element with NVIDIA's host code.
#define ROUNDING(Name, Element, elements, bits, text)                            \
  struct Name {                                                                  \
    static constexpr int kElements = elements, kBits = bits;                     \
    static __device__ unsigned round(float value, unsigned random) {             \
      unsigned packed;                                                           \
      asm("{ .reg .b16 h; " text " }" : "=r"(packed) : "f"(value), "r"(random)); \
      return packed;                                                             \
    }                                                                            \
    static double value_of(unsigned code) {                                      \
      Element element;                                                           \
      std::memcpy(&element, &code, sizeof element);                              \
      return float(element);                                                     \
    }                                                                            \
  }
ROUNDING(ToHalf, __half, 2, 16, "cvt.rs.f16x2.f32 %0, %1, %1, %2;");
ROUNDING(ToBf16, __nv_bfloat16, 2, 16, "cvt.rs.bf16x2.f32 %0, %1, %1, %2;");
ROUNDING(ToE4m3, __nv_fp8_e4m3, 4, 8, "cvt.rs.satfinite.e4m3x4.f32 %0, {%1, %1, %1, %1}, %2;");
ROUNDING(ToE5m2, __nv_fp8_e5m2, 4, 8, "cvt.rs.satfinite.e5m2x4.f32 %0, {%1, %1, %1, %1}, %2;");
ROUNDING(ToE2m3, __nv_fp6_e2m3, 4, 8, "cvt.rs.satfinite.e2m3x4.f32 %0, {%1, %1, %1, %1}, %2;");
ROUNDING(ToE2m1, __nv_fp4_e2m1, 4, 4, "cvt.rs.satfinite.e2m1x4.f32 h, {%1, %1, %1, %1}, %2; cvt.u32.u16 %0, h;");

constexpr unsigned kDraws = 1 << 16;

// Whichever 16 bits an element takes, the draws give it each of their values once.
template <class Form>
__global__ void round_with_every_draw(float value, unsigned* out) {
  const unsigned draw = blockIdx.x * blockDim.x + threadIdx.x;
  out[draw] = Form::round(value, __byte_perm(draw, 0, Form::kBits == 4 ? 0x1100 : 0x1010));
}

// Over all draws, the mean of each element is the value itself, and only its two neighbours occur.
template <class Form>
void check_rounding(const char* name, int least_exponent, int greatest_exponent) {
  Rng rng(5);
  Buffer<unsigned> out(kDraws);
  int wrong = 0;
  for (int trial = 0; trial < 6; ++trial) {
    const int exponent = trial == 0 ? least_exponent : least_exponent + rng.below(greatest_exponent - least_exponent);
    const float value = std::ldexp(float(4096 + rng.below(4096)), exponent - 12) * (trial % 2 == 0 ? 1 : -1);
    round_with_every_draw<Form><<<kDraws / 256, 256>>>(value, out);
    const std::vector<unsigned> packed = out.read();
    for (int element = 0; element < Form::kElements; ++element) {
      std::map<unsigned, int> counts;
      for (const unsigned word : packed) ++counts[word >> element * Form::kBits & (1U << Form::kBits) - 1];
      double sum = 0;
      for (const auto [code, count] : counts) sum += Form::value_of(code) * count;
      if (sum != double(value) * kDraws || counts.rbegin()->first - counts.begin()->first > 1) ++wrong;
    }
  }
  std::printf("%s: %d wrong\n", name, wrong);
}

__global__ void round_edges(const float* in, unsigned* out) {
  const float a = in[2 * threadIdx.x], b = in[2 * threadIdx.x + 1];
  asm("cvt.rs.f16x2.f32 %0, %1, %2, %3;" : "=r"(out[3 * threadIdx.x]) : "f"(a), "f"(b), "r"(0));
  asm("cvt.rs.f16x2.f32 %0, %1, %2, %3;" : "=r"(out[3 * threadIdx.x + 1]) : "f"(a), "f"(b), "r"(0x1fff1fff));
  asm("cvt.rs.relu.satfinite.f16x2.f32 %0, %1, %2, %3;" : "=r"(out[3 * threadIdx.x + 2]) : "f"(a), "f"(b), "r"(~0));
}

void print(const Buffer<unsigned>& words) {
  for (const unsigned word : words.read()) std::printf("%08x ", word);
  std::puts("");
}

void stochastic() {
  check_rounding<ToHalf>("f16", -25, 15);
  check_rounding<ToBf16>("bf16", -134, 127);
  check_rounding<ToE4m3>("e4m3", -10, 8);
  check_rounding<ToE5m2>("e5m2", -17, 15);
  check_rounding<ToE2m3>("e2m3", -4, 2);
  check_rounding<ToE2m1>("e2m1", -2, 2);
  const Buffer<float> edges(std::vector<float>{1, 2, 65520, -65536, NAN, INFINITY});
  Buffer<unsigned> out(9);
  round_edges<<<1, 3>>>(edges, out);
  print(out);
}

struct alignas(16) Row {
  unsigned char bytes[16];
};

// CUTLASS pairs these two instructions: with its choice of rows and bytes, the store undoes the load.
__global__ void load_and_store_bytes(const Row* in, Row* out, uint4* loaded) {
  __shared__ Row from[32], to[32];
  const unsigned lane = threadIdx.x;
  from[lane] = in[lane];
  __syncwarp();
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {%0, %1, %2, %3}, [%4];"
               : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
               : "r"(shared_address(from + lane))
               : "memory");
  loaded[lane] = r;
  const unsigned row = (lane & 17) | (lane & 6) << 1 | (lane & 8) >> 2;
  asm volatile("stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%0], {%1, %2, %3, %4};" ::"r"(shared_address(to + row)),
               "r"(__byte_perm(r.x, r.y, 0x5410)), "r"(__byte_perm(r.x, r.y, 0x7632)),
               "r"(__byte_perm(r.z, r.w, 0x5410)), "r"(__byte_perm(r.z, r.w, 0x7632))
               : "memory");
  __syncwarp();
  out[lane] = to[lane];
}

// The padding at the end of each row is never written.
__global__ void unpack_rows(const Row* in, uint4* loaded) {
  __shared__ Row rows[16];
  const unsigned lane = threadIdx.x, address = shared_address(rows + lane % 16);
  for (int i = 0; lane < 16 && i < 12; ++i) rows[lane].bytes[i] = in[lane].bytes[i];
  __syncwarp();
  uint4 r;
  asm volatile("ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b4x16_p64 {%0, %1}, [%2];"
               : "=r"(r.x), "=r"(r.y)
               : "r"(address)
               : "memory");
  asm volatile("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8x16.b6x16_p32 {%0, %1}, [%2];"
               : "=r"(r.z), "=r"(r.w)
               : "r"(address)
               : "memory");
  loaded[lane] = r;
}

void byte_matrices() {
  const Buffer<unsigned char> in(generate<unsigned char>(512, [](size_t i) { return i + i / 256; }));
  Buffer<unsigned char> out(512);
  Buffer<uint4> loaded(32);
  const auto print_lanes = [&] {
    for (const int lane : {0, 7}) {
      const uint4 r = loaded.read()[lane];
      std::printf("%08x %08x %08x %08x\n", r.x, r.y, r.z, r.w);
    }
  };
  load_and_store_bytes<<<1, 32>>>(reinterpret_cast<Row*>(in.ptr), reinterpret_cast<Row*>(out.ptr), loaded);
  std::puts(in.read() == out.read() ? "undone" : "changed");
  print_lanes();
  unpack_rows<<<1, 32>>>(reinterpret_cast<Row*>(in.ptr), loaded);
  print_lanes();
}

__global__ void zero_in_bulk(unsigned* out, size_t bytes, bool synchronises) {
  __shared__ __align__(16) unsigned words[64];
  if (threadIdx.x < 2 || threadIdx.x >= 62) words[threadIdx.x] = 7;
  if (threadIdx.x == 33)
    asm volatile("st.bulk.weak.shared::cta [%0], %1, 0;" ::"r"(shared_address(words + 2)), "l"(bytes) : "memory");
  if (synchronises) __syncthreads();
  atomicAdd(out, words[threadIdx.x]);
}

void bulk_zero(bool synchronises) {
  Buffer<unsigned> total(std::vector<unsigned>{0});
  zero_in_bulk<<<1, 64>>>(total, 240, synchronises);
  print(total);
}

// Block 0 hands block 1 a word. Each of the 80 threads also counts itself.
__global__ void hand_over(unsigned* words) {
  asm volatile("red.async.release.gpu.global.add.u32 [%0], %1;" ::"l"(words + 3), "r"(1) : "memory");
  if (threadIdx.x != 0) return;
  if (blockIdx.x == 0) {
    words[0] = 42;
    asm volatile("st.async.release.gpu.global.b32 [%0], %1;" ::"l"(words + 1), "r"(1) : "memory");
    return;
  }
  for (unsigned flag = 0; flag == 0;)
    asm volatile("ld.acquire.gpu.global.b32 %0, [%1];" : "=r"(flag) : "l"(words + 1) : "memory");
  words[2] = words[0];
}

void release() {
  Buffer<unsigned> words(std::vector<unsigned>(4));
  hand_over<<<2, 40>>>(words);
  print(words);
}

__global__ void reduce_one_nan(unsigned* word) { asm volatile("redux.sync.max.f32 %0, %0, 1;" : "+r"(*word)); }

void lone_nan() {
  Buffer<unsigned> word(std::vector<unsigned>{0xffc00001});
  reduce_one_nan<<<1, 1>>>(word);
  print(word);
}

// The warps share 32 bytes, but no word.
__global__ void store_some_words(unsigned* words, unsigned one) {
  if (threadIdx.x == 0) {
    asm volatile("st.global.v8.b32 [%0], {%1, _, %2, %3, _, %4, _, _};" ::"l"(words), "r"(one), "r"(3 * one),
                 "r"(4 * one), "r"(6 * one)
                 : "memory");
  }
  if (threadIdx.x == 32)
    asm volatile("st.global.v8.b32 [%0], {_, _, _, _, %1, _, _, %2};" ::"l"(words), "r"(5 * one), "r"(8 * one)
                 : "memory");
}

void chosen_words() {
  Buffer<unsigned> words(std::vector<unsigned>(8, 9));
  store_some_words<<<1, 64>>>(words, 1);
  print(words);
}

// Every lane copies to one word. CUTLASS's scaled products do so from one source.
__global__ void copy_one_word(unsigned* words, unsigned step) {
  __shared__ unsigned word;
  asm volatile(
      "cp.async.ca.shared.global [%0], [%1], 4; cp.async.wait_all;" ::"r"(unsigned(__cvta_generic_to_shared(&word))),
      "l"(words + threadIdx.x * step)
      : "memory");
  __syncthreads();
  words[threadIdx.x] += word;
}

void shared_scale(unsigned step) {
  Buffer<unsigned> words(std::vector<unsigned>{3, 4});
  copy_one_word<<<1, 2>>>(words, step);
  print(words);
}

int main(int, char** arguments) {
  const std::map<std::string, void (*)()> scenarios{
      {"stochastic", stochastic},
      {"byte_matrices", byte_matrices},
      {"bulk_zero", [] { bulk_zero(true); }},
      {"bulk_zero_unsynchronised", [] { bulk_zero(false); }},
      {"release", release},
      {"lone_nan", lone_nan},
      {"chosen_words", chosen_words},
      {"one_source", [] { shared_scale(0); }},
      {"two_sources", [] { shared_scale(1); }},
  };
  scenarios.at(arguments[1])();
}
