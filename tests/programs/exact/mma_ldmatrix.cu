// ldmatrix, movmatrix and mma.sync on small integers, so that no sum is rounded.
// needs: sm_80
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "case.h"

constexpr int kWarps = 4, kLanes = kWarps * 32;
enum Kind { kF16, kF16K8, kF16Accumulate, kBf16, kTf32, kS8, kU8S8, kMoves };

#define MMA(code, constraint, d)                                                                           \
  asm volatile("mma.sync.aligned." code " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
               : constraint(d.x), constraint(d.y), constraint(d.z), constraint(d.w)                        \
               : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y))

// Each block is one warp and multiplies four pairs of tiles, staged as 16-byte rows in shared memory.
template <Kind kind>
__global__ void multiply(const uint4* in, uint4* out) {
  __shared__ uint4 rows[192];
  const unsigned lane = threadIdx.x;
  for (int i = lane; i < 192; i += 32) rows[i] = in[blockIdx.x * 192 + i];
  __syncwarp();
  float4 f = {float(lane), -1, 2, -3};
  uint4 d = {0, 0, 0, 0};
  for (int step = 0; step < 4; ++step) {
    const unsigned left = __cvta_generic_to_shared(&rows[step * 32 + lane * 5 % 32]);
    const unsigned right = __cvta_generic_to_shared(&rows[128 + step * 16 + lane % 16]);
    uint4 a;
    uint2 b;
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(a.x), "=r"(a.y), "=r"(a.z), "=r"(a.w)
                 : "r"(left)
                 : "memory");
    if (kind == kTf32)  // A 16-bit transpose would split the 32-bit elements.
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                   : "=r"(b.x), "=r"(b.y)
                   : "r"(right)
                   : "memory");
    else
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];"
                   : "=r"(b.x), "=r"(b.y)
                   : "r"(right)
                   : "memory");
    if (kind == kF16) MMA("m16n8k16.row.col.f32.f16.f16.f32", "+f", f);
    if (kind == kBf16) MMA("m16n8k16.row.col.f32.bf16.bf16.f32", "+f", f);
    if (kind == kTf32) MMA("m16n8k8.row.col.f32.tf32.tf32.f32", "+f", f);
    if (kind == kS8) MMA("m16n8k32.row.col.s32.s8.s8.s32", "+r", d);
    if (kind == kU8S8) MMA("m16n8k32.row.col.satfinite.s32.u8.s8.s32", "+r", d);
    if (kind == kF16K8)
      asm volatile(
          "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+f"(f.x), "+f"(f.y), "+f"(f.z), "+f"(f.w)
          : "r"(a.x), "r"(a.y), "r"(b.x));
    if (kind == kF16Accumulate)
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0, %1}, {%2, %3, %4, %5}, {%6, %7}, {%0, %1};"
                   : "+r"(d.x), "+r"(d.y)
                   : "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w), "r"(b.x), "r"(b.y));
    if (kind == kMoves) {
      asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(a.x));
      d = {d.x * 3 + a.x, d.y * 3 + a.y, d.z * 3 + (a.z ^ b.x), d.w * 3 + (a.w ^ b.y)};
    }
  }
  if (kind == kF16 || kind == kF16K8 || kind == kBf16 || kind == kTf32)
    d = {__float_as_uint(f.x), __float_as_uint(f.y), __float_as_uint(f.z), __float_as_uint(f.w)};
  out[blockIdx.x * 32 + lane] = d;
}

template <Kind kind, class T>
void run(const char* name, int limit) {
  Rng rng(12);
  Buffer<T> in(
      generate<T>(kWarps * 192 * 16 / sizeof(T), [&](size_t) { return T(int(rng.below(2 * limit)) - limit); }));
  Buffer<uint4> out(kLanes);
  multiply<kind><<<kWarps, 32>>>(reinterpret_cast<const uint4*>(in.ptr), out);
  digest(name, out);
}

int main() {
  run<kMoves, int16_t>("ldmatrix_movmatrix", 32768);
  run<kF16, half>("m16n8k16_f16_f32", 9);
  run<kF16K8, half>("m16n8k8_f16_f32", 9);
  run<kF16Accumulate, half>("m16n8k16_f16_f16", 4);
  run<kBf16, __nv_bfloat16>("m16n8k16_bf16", 9);
  run<kTf32, float>("m16n8k8_tf32", 9);
  run<kS8, int8_t>("m16n8k32_s8", 128);
  run<kU8S8, int8_t>("m16n8k32_u8_s8", 128);
}
