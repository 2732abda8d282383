// A transformer's bf16 residual add, RMSNorm, rotary position embedding and gated GELU.
// needs: sm_80
#include <cuda_bf16.h>

#include "case.h"

using Pair = __nv_bfloat162;
constexpr int kTokens = 48, kPairs = 256, kHeadPairs = 32;

__global__ void add_and_normalise(Pair* x, const Pair* residual, const Pair* gain) {
  __shared__ float partial[kPairs / 32];
  const int i = blockIdx.x * kPairs + threadIdx.x;
  const float2 v = __bfloat1622float2(__hadd2(x[i], residual[i]));
  float squares = v.x * v.x + v.y * v.y;
  for (int step = 16; step > 0; step /= 2) squares += __shfl_xor_sync(~0u, squares, step);
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = squares;
  __syncthreads();
  squares = 0;
  for (float sum : partial) squares += sum;
  const float scale = rsqrtf(squares / (2 * kPairs) + 1e-6f);
  x[i] = __hmul2(__floats2bfloat162_rn(v.x * scale, v.y * scale), gain[threadIdx.x]);
}

__global__ void rotate(Pair* x, const int* positions) {
  const int i = blockIdx.x * kPairs + threadIdx.x;
  float sine, cosine;
  sincosf(positions[blockIdx.x] * powf(10000, -float(threadIdx.x % kHeadPairs) / kHeadPairs), &sine, &cosine);
  const float2 v = __bfloat1622float2(x[i]);
  x[i] = __floats2bfloat162_rn(v.x * cosine - v.y * sine, v.x * sine + v.y * cosine);
}

__global__ void gate(const Pair* x, __nv_bfloat16* out) {
  const int i = blockIdx.x * kPairs + threadIdx.x;
  const float g = __low2float(x[i]), gelu = 0.5f * g * (1 + tanhf(0.7978846f * (g + 0.044715f * g * g * g)));
  out[i] = __hmin(__float2bfloat16(gelu) * __high2bfloat16(x[i]), __float2bfloat16(3));
}

int main() {
  Rng rng(12);
  const auto random = [&](size_t) { return Pair{__float2bfloat16(rng.f32(-2, 2)), __float2bfloat16(rng.f32(-2, 2))}; };
  Buffer<Pair> x(generate<Pair>(kTokens * kPairs, random)), residual(generate<Pair>(x.size, random)),
      gain(generate<Pair>(kPairs, random));
  Buffer<int> positions(generate<int>(kTokens, [&](size_t) { return rng.below(131072); }));
  Buffer<__nv_bfloat16> out(x.size);
  add_and_normalise<<<kTokens, kPairs>>>(x, residual, gain);
  digest("normalised", x);
  rotate<<<kTokens, kPairs>>>(x, positions);
  digest("rotated", x);
  gate<<<kTokens, kPairs>>>(x, out);
  digest("gated", out);
}
