// Tensor core rounding on random inputs; the results are specific to each architecture.
// needs: sm_80
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cmath>
#include <string>

#include "case.h"

constexpr int kLanes = 32 * 32;
enum Kind { kF16, kF16Accumulate, kBf16, kTf32, kF64 };

#define MMA(code)                                                                                          \
  asm volatile("mma.sync.aligned." code " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])                                            \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

// One instruction per warp, with each lane's fragments read straight from memory.
template <Kind kind, class In, class Out>
__global__ void multiply(const In* left, const In* right, Out* sums) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  Out* d = sums + 4 * i;
  if constexpr (kind == kF64) {
    asm volatile("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
                 : "+d"(d[0]), "+d"(d[1])
                 : "d"(left[i]), "d"(right[i]));
  } else {
    const uint4 a = reinterpret_cast<const uint4*>(left)[i];
    const uint2 b = reinterpret_cast<const uint2*>(right)[i];
    if constexpr (kind == kF16) MMA("m16n8k16.row.col.f32.f16.f16.f32");
    if constexpr (kind == kBf16) MMA("m16n8k16.row.col.f32.bf16.bf16.f32");
    if constexpr (kind == kTf32) MMA("m16n8k8.row.col.f32.tf32.tf32.f32");
    if constexpr (kind == kF16Accumulate) {
      uint2& pairs = *reinterpret_cast<uint2*>(d);
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                   : "+r"(pairs.x), "+r"(pairs.y)
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    }
  }
}

template <Kind kind, class In, class Out, class Factor, class Addend>
void run(const std::string& name, Factor factor, Addend addend) {
  Buffer<In> a(generate<In>(kLanes * 16 / sizeof(In), [&](size_t) { return In(factor()); }));
  Buffer<In> b(generate<In>(kLanes * 8 / sizeof(In), [&](size_t) { return In(factor()); }));
  Buffer<Out> d(generate<Out>(kLanes * 4, [&](size_t) { return Out(addend()); }));
  multiply<kind><<<kLanes / 128, 128>>>(a.ptr, b.ptr, d.ptr);
  digest(name.c_str(), d);
}

// Factors near `tiny` are denormal themselves or have denormal products.
template <Kind kind, class In, class Out>
void run_all(const std::string& name, double tiny) {
  Rng rng(13);
  const auto unit = [&] { return rng.f64(-3, 3) / 3; };
  const auto spread = [&] {
    const double x = unit();
    return x * 32 / (1 << rng.below(16));
  };
  const auto special = [&] {
    const double edges[] = {0.0, -0.0, INFINITY, -INFINITY, NAN, 65504};
    return rng.below(50) ? unit() : edges[rng.below(6)];
  };
  run<kind, In, Out>(name + "_products_only", unit, [] { return 0.0; });
  run<kind, In, Out>(name + "_uniform", unit, unit);
  run<kind, In, Out>(name + "_large_addend", unit, [&] { return unit() * 4096; });
  run<kind, In, Out>(name + "_spread", spread, spread);
  run<kind, In, Out>(
      name + "_tiny", [&] { return unit() * tiny; }, [&] { return unit() * tiny * tiny; });
  run<kind, In, Out>(name + "_special", special, special);
}

int main() {
  run_all<kF16, half, float>("f16_f32", 0x1p-13);
  run_all<kF16Accumulate, half, half>("f16_f16", 0x1p-8);
  run_all<kBf16, __nv_bfloat16, float>("bf16", 0x1p-66);
  run_all<kTf32, float, float>("tf32", 0x1p-66);
  run_all<kF64, double, double>("f64", 0x1p-520);
}
