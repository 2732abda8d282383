// Holds each fast path of the interpreter to a reference. test_shortcuts.py adds random programs.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "case.h"

using u32 = uint32_t;
using u64 = uint64_t;
using i64 = int64_t;

void expect(bool holds, const char* what, int trial, size_t index) {
  if (holds) return;
  std::printf("%s differs in trial %d, at %zu\n", what, trial, index);
  std::exit(1);
}

struct Results {
  u32* next;
  u32 stride;
  __host__ __device__ void put(u32 value) { *next = value, next += stride; }
};

__host__ __device__ void meet(bool has_barriers) {
#ifdef __CUDA_ARCH__
  if (has_barriers) __syncthreads();
#endif
}

__host__ __device__ u32 permute(u32 low, u32 high, u32 selectors) {
#ifdef __CUDA_ARCH__
  return __byte_perm(low, high, selectors);
#else
  u32 result = 0;
  for (int i = 0; i < 4; ++i) result |= u32((u64{high} << 32 | low) >> 8 * (selectors >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
#endif
}

template <int kNumber>
__host__ __device__ void compute(uint3 t, u32 block, uint3 p, u64 start, const u32* table, Results out,
                                 bool has_barriers);
#define PROGRAM(number, ...)                                                                                         \
  template <>                                                                                                        \
  __host__ __device__ __forceinline__ void compute<number>(uint3 t, u32 block, uint3 p, u64 start, const u32* table, \
                                                           Results out, bool has_barriers) {                         \
    u32 v0 = t.x, v1 = t.x + p.x, v2 = t.y * 64 + t.x, v3 = p.y, v4 = block * 256 + t.x;                             \
    u64 wide = start + t.x;                                                                                          \
    __VA_ARGS__                                                                                                      \
  }
// PROGRAMS

template <int kNumber>
__global__ void indices(uint3 p, u64 start, const u32* table, u32* out) {
  const u32 size = blockDim.x * blockDim.y * blockDim.z;
  const u32 thread = blockIdx.x * size + (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  compute<kNumber>(threadIdx, blockIdx.x, p, start, table, {out + thread, gridDim.x * size}, true);
}

// A block's index and a thread's, joined in one of the ways that compilers have.
__host__ __device__ u32 joined_index(int way, u32 block, u32 thread, u32 size, uint3 p) {
  return way == 0   ? block * size + thread
         : way == 1 ? block << 11 | thread * 4
                    : block * (p.x % 999) + thread * (p.z % 9);
}

// Only in a gang does a block start before the one in front has marked its end.
template <int kNumber>
__global__ void indices_in_gangs(uint3 p, u64 start, const u32* table, u32* out, u32* marks) {
  const u32 size = blockDim.x * blockDim.y;
  const u32 thread = (blockIdx.y * gridDim.x + blockIdx.x) * size + threadIdx.y * blockDim.x + threadIdx.x;
  const u32 mark_in_front = marks[thread];
  const uint3 t{joined_index(kNumber % 3, blockIdx.x, threadIdx.x, size, p), threadIdx.y, blockIdx.y};
  compute<kNumber>(t, p.y, p, start, table, {out + thread, gridDim.y * gridDim.x * size}, true);
  marks[thread + size] = mark_in_front + 1;
}

// Near the places where words wrap and carry.
u32 awkward_word(Rng& rng) {
  const u32 near[] = {0, 0, 0x8000'0000, 1u << rng.below(32), rng.u32()}, away[] = {0, rng.below(9), rng.below(300)};
  return near[rng.below(5)] + away[rng.below(3)] * (rng.below(2) ? 1 : -1);
}

// Returns whether its blocks ran in gangs.
template <int kNumber>
bool check_gangs(const std::vector<u32>& table, const u32* device_table) {
  Rng rng(kNumber);
  bool has_ganged = false;
  for (int trial = 0; trial < 40; ++trial) {
    const dim3 grid(2 + rng.below(12), 1 + rng.below(2));
    const u32 size = 32 << trial % 5, width = trial < 20 ? size : size >> rng.below(6),
              threads = grid.x * grid.y * size;
    const uint3 p{awkward_word(rng), awkward_word(rng), awkward_word(rng)};
    const u64 start = u64{awkward_word(rng)} << 32 | awkward_word(rng);
    std::vector<u32> want(32 * threads);
    for (u32 i = 0; i < threads; ++i) {
      const uint3 t{joined_index(kNumber % 3, i / size % grid.x, i % width, size, p), i % size / width,
                    i / size / grid.x};
      compute<kNumber>(t, p.y, p, start, table.data(), {&want[i], threads}, false);
    }
    Buffer<u32> out(want.size()), marks(std::vector<u32>(threads + size));
    indices_in_gangs<kNumber><<<grid, dim3(width, size / width)>>>(p, start, device_table, out, marks);
    const std::vector<u32> got = out.read();
    const size_t index = std::mismatch(got.begin(), got.end(), want.begin()).first - got.begin();
    expect(index == got.size(), "a gang's statement", 1000 * kNumber + trial, index / threads);
    has_ganged = has_ganged || marks.read().back() < grid.x * grid.y;
  }
  return has_ganged;
}

// A block's words all start with its number of rounds. Addresses have a formula, are one for the block, or come from
// data.
__global__ void rounds_in_shared(const u32* in, u32* out, u32* marks) {
  __shared__ __align__(16) u32 words[256], counts[8];
  const u32 size = blockDim.x * blockDim.y, t = threadIdx.y * blockDim.x + threadIdx.x, thread = blockIdx.x * size + t;
  const u32 mark_in_front = marks[thread];
  u32 value = in[thread];
  if (t < 8) counts[t] = 0;
  for (u32 round = 0, rounds = value >> 26; round < rounds; ++round) {
    words[t] = value;
    __syncthreads();
    const uint4 first = *reinterpret_cast<const uint4*>(words);
    value += 3 * words[t ^ 1] + 5 * words[value % 32] + 7 * words[size - 1 - t] + first.x + first.w;
    atomicAdd(&counts[value % 8], 1);
    __syncthreads();
    value += counts[t % 8];
  }
  out[thread] = value;
  marks[thread + size] = mark_in_front + 1;
}

std::vector<u32> words_with_rounds(Rng& rng, u32 blocks, u32 size) {
  const std::vector<u32> rounds = generate<u32>(blocks, [&](size_t) { return rng.below(4) << rng.below(4); });
  return generate<u32>(blocks * size, [&](size_t i) { return rounds[i / size] << 26 | rng.u32() >> 6; });
}

template <u32 kTerm>
__device__ u32 work_around_barrier(u32 value, u32 before, u32 after) {
#pragma unroll 1
  for (; before != 0; --before) value = value * value + kTerm;
  __syncthreads();
#pragma unroll 1
  for (; after != 0; --after) value = value * value + kTerm;
  return value;
}

// A block's warps come to the barrier apart, after loops that other blocks leave at other times.
__global__ void meet_apart(const u32* in, u32* out) {
  const u32 thread = blockIdx.x * blockDim.x + threadIdx.x, value = in[thread];
  const u32 first = (value >> 26) * 200, second = 5000 - first;
  out[thread] =
      threadIdx.x < 32 ? work_around_barrier<1>(value, first, second) : work_around_barrier<3>(value, second, first);
}

__global__ void read_clock(i64* out) { *out = clock64(); }

// The size of a gang depends on the number of threads, and the simulated clock must not.
void print_clock_after_gangs() {
  constexpr u32 kBlocks = 255, kSize = 128;
  Rng rng(5);
  Buffer<u32> in(words_with_rounds(rng, kBlocks, kSize)), out(kBlocks * kSize);
  Buffer<i64> clock(1);
  meet_apart<<<kBlocks, kSize>>>(in, out);
  read_clock<<<1, 1>>>(clock);
  std::printf("%lld\n", static_cast<long long>(clock.read()[0]));
}

void check_shared_in_gangs() {
  Rng rng(4);
  for (int trial = 0; trial < 32; ++trial) {
    const u32 size = 32 << trial % 4, width = size >> rng.below(4), blocks = 2 + rng.below(40);
    std::vector<u32> want = words_with_rounds(rng, blocks, size);
    Buffer<u32> out(want.size()), marks(std::vector<u32>(want.size() + size));
    rounds_in_shared<<<blocks, dim3(width, size / width)>>>(Buffer<u32>(want), out, marks);
    for (u32 block = 0; block < blocks; ++block) {
      u32 *values = &want[block * size], counts[8] = {};
      for (u32 round = 0, rounds = values[0] >> 26; round < rounds; ++round) {
        const std::vector<u32> words(values, values + size);
        for (u32 t = 0; t < size; ++t) {
          values[t] += 3 * words[t ^ 1] + 5 * words[words[t] % 32] + 7 * words[size - 1 - t] + words[0] + words[3];
          ++counts[values[t] % 8];
        }
        for (u32 t = 0; t < size; ++t) values[t] += counts[t % 8];
      }
    }
    expect(out.read() == want, "a gang's shared memory", trial, 0);
    expect(marks.read().back() < blocks, "the order of blocks that share memory", trial, 0);
  }
}

// The host is the reference.
template <int kNumber>
void check_indices(const std::vector<u32>& table, const u32* device_table) {
  const dim3 shapes[] = {{32},    {256},    {100},   {640},   {16, 16},  {8, 8},
                         {64, 4}, {32, 12}, {96, 2}, {20, 5}, {4, 4, 4}, {1, 64}};
  Rng rng(kNumber);
  const auto word = [&] { return awkward_word(rng); };
  for (int trial = 0; trial < 96; ++trial) {
    const dim3 shape = shapes[trial % std::size(shapes)];
    const u32 size = shape.x * shape.y * shape.z, threads = 3 * size;
    const uint3 p{word(), word(), word()};
    const u64 start = u64{word()} << 32 | word();
    std::vector<u32> want(32 * threads);
    for (u32 i = 0; i < threads; ++i) {
      const uint3 t{i % shape.x, i / shape.x % shape.y, i % size / shape.x / shape.y};
      compute<kNumber>(t, i / size, p, start, table.data(), {&want[i], threads}, true);
    }
    Buffer<u32> out(want.size());
    indices<kNumber><<<3, shape>>>(p, start, device_table, out);
    const std::vector<u32> got = out.read();
    const size_t index = std::mismatch(got.begin(), got.end(), want.begin()).first - got.begin();
    expect(index == got.size(), "a program's statement", 1000 * kNumber + trial, index / threads);
  }
}

template <int... kNumbers>
void check_indices(std::integer_sequence<int, kNumbers...>, bool in_gangs) {
  Rng rng(1);
  const std::vector<u32> table = generate<u32>(1 << 17, [&](size_t) { return rng.u32(); });
  const Buffer<u32> device_table(table);
  if (!in_gangs) return (check_indices<kNumbers>(table, device_table), ...);
  const int ganged = (int{check_gangs<kNumbers>(table, device_table)} + ...);
  expect(2 * ganged > kPrograms, "the number of programs that run in gangs", 0, ganged);
}

// Some lanes move their neighbour's element. Its address has a formula, or comes from memory.
template <class T, bool kHasFormula>
__global__ void shift_some(const int* places, const u32* chosen, int distance, T* values) {
  __shared__ T from[128], to[128];
  const int t = threadIdx.x, place = (kHasFormula ? t : places[t]) + distance;
  from[t] = values[t], to[t] = 0;
  __syncthreads();
  if (chosen[t] != 0) to[place] = from[place] + t;
  __syncthreads();
  values[t] = to[t];
}

template <class T, bool kHasFormula>
void check_shared() {
  Rng rng(sizeof(T));
  const Buffer<int> places(generate<int>(128, [](size_t i) { return int(i); }));
  for (int trial = 0; trial < 32; ++trial) {
    const int distance = trial % 4 == 0 ? 0 : int(rng.below(19)) - 9;
    const auto before = generate<T>(128, [&](size_t) { return T(u64{rng.u32()} << 32 | rng.u32()); });
    const auto chosen = generate<u32>(128, [&](size_t t) { return t + distance < 128 ? rng.below(2 + trial) : 0; });
    std::vector<T> want(128);
    for (int t = 0; t < 128; ++t) {
      if (chosen[t] != 0) want[t + distance] = before[t + distance] + t;
    }
    const Buffer<T> values(before);
    shift_some<T, kHasFormula><<<1, 128>>>(places, Buffer<u32>(chosen), distance, values);
    expect(values.read() == want, "shared memory", trial, sizeof(T));
  }
}

template <class Pair>
__global__ void halves(const Pair* in, Pair* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const Pair a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2];
  out[3 * i] = __hadd2(a, c), out[3 * i + 1] = __hmul2(a, b), out[3 * i + 2] = __hfma2(a, b, c);
}

// A warp that is not whole takes no shortcut. The mask keeps the exponents of BF16 moderate.
template <class Pair>
void check_halves(u32 keep, u32 set) {
  constexpr int n = 31 * 32 * 64;
  Rng rng(keep);
  const Buffer<u32> in(
      generate<u32>(3 * n, [&](size_t) { return (rng.u32() & (rng.below(2) ? rng.u32() : ~0u) & keep) | set; }));
  const Buffer<u32> whole(3 * n), partial(3 * n);
  halves<<<n / 32, 32>>>(reinterpret_cast<Pair*>(in.ptr), reinterpret_cast<Pair*>(whole.ptr));
  halves<<<n / 31, 31>>>(reinterpret_cast<Pair*>(in.ptr), reinterpret_cast<Pair*>(partial.ptr));
  expect(whole.read() == partial.read(), "half arithmetic", set, 0);
}

// A lone lane takes the scalar form of a function.
__global__ void functions(const float* in, float* out) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float x = in[i];
  out += 7 * i;
  out[0] = __log2f(fabsf(x)), out[1] = __sinf(x), out[2] = __cosf(x), out[3] = rsqrtf(fabsf(x));
  asm("ex2.approx.ftz.f32 %0, %3; rcp.approx.ftz.f32 %1, %3; sqrt.approx.ftz.f32 %2, %3;"
      : "=f"(out[4]), "=f"(out[5]), "=f"(out[6])
      : "f"(x));
}

void check_functions() {
  constexpr int n = 1 << 16;
  Rng rng(3);
  const Buffer<float> in(generate<float>(n, [&](size_t i) {
    if (i % 61 == 0) return ldexpf(rng.f32(-1, 1), int(rng.below(300)) - 160);  // From zero to infinity.
    return i % 4 == 0 ? 1 + rng.f32(-1e-4f, 1e-4f) : ldexpf(rng.f32(-1, 1), 8 - rng.below(30));
  }));
  const Buffer<u32> together(7 * n), alone(7 * n);
  functions<<<n / 32, 32>>>(in, reinterpret_cast<float*>(together.ptr));
  functions<<<n, 1>>>(in, reinterpret_cast<float*>(alone.ptr));
  expect(together.read() == alone.read(), "a special function", 0, 0);
}

// An infinity in the last row of A sends the whole tile down the general path, and changes no other row.
__global__ void tiles(const uint4* in, uint4* out, bool spoil) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  uint4 a = in[3 * i], b = in[3 * i + 1], c = in[3 * i + 2], d = c, e = c;
  if (spoil && threadIdx.x == 31) a.y = 0x7f80'7c00;
#define MMA(shape_and_types, d)                                                                              \
  asm("mma.sync.aligned." shape_and_types " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w)                                                           \
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))
  MMA("m16n8k16.row.col.f32.f16.f16.f32", c);
  MMA("m16n8k16.row.col.f32.bf16.bf16.f32", d);
  MMA("m16n8k8.row.col.f32.tf32.tf32.f32", e);
  asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
      : "+r"(b.z), "+r"(b.w)
      : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
  if (threadIdx.x < 28) out[4 * i] = c, out[4 * i + 1] = d, out[4 * i + 2] = e, out[4 * i + 3] = b;
}

void check_tiles() {
  constexpr int n = 32 * 64;
  Rng rng(2);
  // Kept and set bits: wide and narrow ranges, subnormal halves, and positive sums that overflow a word.
  for (const auto [keep, set] : {std::pair{0x9fff'9fffu, 0x2000'2000u},
                                 {0x87ff'87ff, 0x3800'3800},
                                 {0x8fff'8fff, 0x3000'3000},
                                 {0x83ff'8fff, 0x3c00'0000},
                                 {0x0003'0003, 0x3ffc'3ffc},
                                 {0x8fff'8fff, 0x5000'5000}}) {
    const Buffer<u32> in(generate<u32>(12 * n, [&, keep = keep, set = set](size_t) {
      return keep >> 31 != 0 && rng.below(8) == 0 ? 0 : (rng.u32() & keep) | set;
    }));
    const Buffer<u32> quick(16 * n), general(16 * n);
    tiles<<<n / 32, 32>>>(reinterpret_cast<uint4*>(in.ptr), reinterpret_cast<uint4*>(quick.ptr), false);
    tiles<<<n / 32, 32>>>(reinterpret_cast<uint4*>(in.ptr), reinterpret_cast<uint4*>(general.ptr), true);
    expect(quick.read() == general.read(), "a matrix product", set, 0);
  }
}

// Short blocks are admitted in batches. Late ones then wait for their neighbours on both sides.
__global__ void take_tickets(u32* counters, u32* tickets, u32* arrived) {
  const u32 i = blockIdx.x * blockDim.x + threadIdx.x;
  tickets[i] = atomicAdd(&counters[i / 5 % 3], 1 + i / gridDim.x / blockDim.x) * 3 + i / 5 % 3;
  if (threadIdx.x != 0) return;
  atomicExch(&arrived[blockIdx.x], 1);
  while (blockIdx.x >= gridDim.x - 100 && atomicAdd(&arrived[blockIdx.x ^ 1], 0) == 0) __nanosleep(1);
}

void check_atomics() {
  constexpr u32 kBlocks = 3000, n = kBlocks * 64;
  Buffer<u32> counters(3), tickets(n), arrived(kBlocks);
  counters.zero(), arrived.zero();
  take_tickets<<<kBlocks, 64>>>(counters, tickets, arrived);
  std::vector<u32> got = tickets.read();
  std::sort(got.begin(), got.end());
  for (u32 i = 0; i < n; ++i) expect(got[i] == i, "a ticket", 0, i);
}

// With "gangs" it checks gangs alone, which it can tell only on one thread.
int main(int argc, char** argv) {
  if (argc > 1 && std::strcmp(argv[1], "clock") == 0) return print_clock_after_gangs(), 0;
  check_indices(std::make_integer_sequence<int, kPrograms>(), argc > 1);
  if (argc > 1) check_shared_in_gangs();
  std::puts("indices");
  if (argc > 1) return 0;
  check_shared<u32, true>(), check_shared<u32, false>(), check_shared<u64, true>(), check_shared<u64, false>();
  std::puts("shared");
  check_halves<__half2>(~0u, 0);
  check_halves<__nv_bfloat162>(0x8fff'8fff, 0x3000'3000);
  check_halves<__nv_bfloat162>(~0u, 0);
  std::puts("halves");
  check_functions();
  std::puts("functions");
  check_tiles();
  std::puts("tiles");
  check_atomics();
  std::puts("atomics");
}
