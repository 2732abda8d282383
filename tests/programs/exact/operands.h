// Edge-case operands, and MAP, which digests one expression over all of them (needs --extended-lambda).
#pragma once
#include <cstring>
#include <limits>

#include "case.h"

template <class To, class From>
__host__ __device__ To bits(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

template <class T, class Result, class Op>
__global__ void apply(const T* a, const T* b, const T* c, Result* out, int n, Op op) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = op(a[i], b[i], c[i]);
}

// Three columns: every pair of edge values, then an odd number of random rows.
template <class T>
struct Operands {
  using Value = T;
  Buffer<T> a, b, c;

  template <class Random>
  Operands(const std::vector<T>& edges, Random random)
      : a(column(edges, random, 1, 0)), b(column(edges, random, 0, 1)), c(column(edges, random, 3, 5)) {}

  template <class Result, class Op>
  void map(const char* name, Op op) const {
    Buffer<Result> out(a.size);
    apply<<<(a.size + 127) / 128, 128>>>(a.ptr, b.ptr, c.ptr, out.ptr, static_cast<int>(a.size), op);
    digest(name, out);
  }

  template <class Random>
  static std::vector<T> column(const std::vector<T>& edges, Random random, size_t fast, size_t slow) {
    Rng rng(fast * 16 + slow);
    const size_t n = edges.size();
    return generate<T>(n * n + 2001, [&](size_t i) -> T {
      return i < n * n ? edges[(i % n * fast + i / n * slow) % n] : random(rng);
    });
  }
};

// Digests an expression of a, b and c, converted to Result.
#define MAP(in, Result, name, ...)                                                                                    \
  in.map<Result>(name, [] __device__(decltype(in)::Value a, decltype(in)::Value b, decltype(in)::Value c) -> Result { \
    return __VA_ARGS__;                                                                                               \
  })

// Digests an intrinsic in its four rounding modes.
#define MAP_ROUNDED(in, Result, function, ...)                  \
  MAP(in, Result, #function "_rn", function##_rn(__VA_ARGS__)); \
  MAP(in, Result, #function "_rz", function##_rz(__VA_ARGS__)); \
  MAP(in, Result, #function "_ru", function##_ru(__VA_ARGS__)); \
  MAP(in, Result, #function "_rd", function##_rd(__VA_ARGS__))

// Unsigned integers of every magnitude, and their complements.
template <class T>
Operands<T> integers() {
  constexpr int width = sizeof(T) * 8;
  constexpr T ones = ~T(0), top = T(1) << (width - 1), half = T(1) << (width / 2);
  return {{0,        1,    2,        3,       7,      31,       32,          33,         63,         64,
           0x7f,     0x80, 0xff,     0x7fff,  0x8000, 0x800000, 0x1000001,   0x7f80ff01, 0x80007fff, half / 2,
           half - 1, half, ones / 3, top - 1, top,    top + 1,  ones - half, ones - 1,   ones},
          [](Rng& rng) -> T {
            T value = static_cast<T>(rng.u64());
            if (rng.below(2)) value >>= rng.below(width);
            return rng.below(4) ? value : ~value;
          }};
}

template <class T>
std::vector<T> real_edges() {
  using L = std::numeric_limits<T>;
  std::vector<T> edges = {L::quiet_NaN()};
  for (T x :
       {T(0), L::denorm_min(), L::min() - L::denorm_min(), L::min(), L::epsilon() / 2, T(0.5), 1 - L::epsilon() / 2,
        T(1), 1 + L::epsilon(), T(1.5), T(2.5), T(3), T(65520), T(0x1p31), T(0x1p63), L::max(), L::infinity()}) {
    edges.push_back(x);
    edges.push_back(-x);
  }
  return edges;
}

// Edge values, then uniform values in [lo, hi].
template <class T>
Operands<T> reals(double lo, double hi) {
  return {real_edges<T>(), [=](Rng& rng) { return static_cast<T>(rng.f64(lo, hi)); }};
}

// Edge values, then a mix of arbitrary bit patterns, near-denormals and ordinary values.
inline Operands<float> any_floats() {
  return {real_edges<float>(), [](Rng& rng) {
            const uint32_t kind = rng.below(4);
            return kind < 2 ? rng.f32(-4, 4) : bits<float>(rng.u32() & (kind == 2 ? ~0u : 0x81ffffffu));
          }};
}

inline Operands<double> any_doubles() {
  return {real_edges<double>(), [](Rng& rng) {
            const uint32_t kind = rng.below(4);
            if (kind < 2) return rng.f64(-4, 4) / 3;  // The division fills the low mantissa bits.
            return bits<double>(rng.u64() & (kind == 2 ? ~0ull : 0x803fffffffffffffull));
          }};
}
