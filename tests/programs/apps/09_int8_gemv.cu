// Quantises activations to int8 and multiplies them by int8 and packed int4 weights with dp4a.
#include <cuda_fp16.h>

#include "case.h"

constexpr int kRows = 192, kColumns = 1024, kGroup = 128, kGroups = kColumns / kGroup;

__global__ void quantise(const float4* x, char4* quantised, float* scales) {
  const int i = blockIdx.x * 32 + threadIdx.x;
  const float4 v = x[i];
  float peak = fmaxf(fmaxf(fabsf(v.x), fabsf(v.y)), fmaxf(fabsf(v.z), fabsf(v.w)));
  for (int step = 16; step > 0; step /= 2) peak = fmaxf(peak, __shfl_xor_sync(~0u, peak, step));
  const float scale = peak / 127;
  quantised[i] =
      make_char4(__float2int_rn(v.x / scale), __float2int_rn(v.y / scale), roundf(v.z / scale), roundf(v.w / scale));
  if (threadIdx.x == 0) scales[blockIdx.x] = scale;
}

template <int bits>
__global__ void gemv(const int* __restrict__ weights, const half* weight_scales, const int* x, const float* x_scales,
                     half* y) {
  const int row = blockIdx.x * blockDim.y + threadIdx.y, lane = threadIdx.x;
  float sum = 0;
  for (int group = 0; group < kGroups; ++group) {
    int packed;
    if (bits == 8) {
      packed = weights[(row * kGroups + group) * 32 + lane];
    } else {
      packed = weights[(row * kGroups + group) / 2 * 32 + lane] >> group % 2 * 4;
      packed = __vsubss4(packed & 0x0f0f0f0f, 0x08080808);
    }
    sum +=
        __dp4a(packed, x[group * 32 + lane], 0) * x_scales[group] * __half2float(weight_scales[row * kGroups + group]);
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
  if (lane == 0) y[row] = sum / (1 + __expf(-sum));
}

int main() {
  Rng rng(9);
  Buffer<float4> x(generate<float4>(kColumns / 4, [&](size_t) {
    return float4{rng.f32(-3, 3), rng.f32(-3, 3), rng.f32(-3, 3), rng.f32(-3, 3)};
  }));
  Buffer<int> weights(generate<int>(kRows * kColumns / 4, [&](size_t) { return rng.u32(); })), quantised(kColumns / 4);
  Buffer<half> weight_scales(generate<half>(kRows * kGroups, [&](size_t) { return half(rng.f32(0.001f, 0.004f)); })),
      y(kRows);
  Buffer<float> scales(kGroups);
  quantise<<<kGroups, 32>>>(x, reinterpret_cast<char4*>(quantised.ptr), scales);
  digest("quantised", quantised);
  gemv<8><<<kRows / 4, dim3(32, 4)>>>(weights, weight_scales, quantised, scales, y);
  digest("int8", y);
  gemv<4><<<kRows / 4, dim3(32, 4)>>>(weights, weight_scales, quantised, scales, y);
  digest("int4", y);
}
