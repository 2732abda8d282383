// Causal fp16 flash attention with mma.sync and an online softmax.
// needs: sm_80
#include <cuda_fp16.h>

#include "case.h"

constexpr int kHeads = 2, kLength = 128, kDim = 32, kPitch = kDim + 8;

__device__ void mma(float (&d)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
}

__device__ unsigned pair(const half* p) { return *reinterpret_cast<const unsigned*>(p); }

__global__ void attend(const half* q, const half* k, const half* v, half2* out) {
  __shared__ alignas(16) half keys[16][kPitch], values[16][kPitch];
  const int lane = threadIdx.x % 32, column = lane % 4 * 2, head = blockIdx.y * kLength * kDim;
  const int row = blockIdx.x * 32 + threadIdx.x / 32 * 16 + lane / 4;
  unsigned query[2][4];
  for (int i = 0; i < 8; ++i) query[i / 4][i % 4] = pair(q + head + (row + i % 2 * 8) * kDim + i / 2 * 8 + column);
  float result[4][4] = {}, peak[2] = {-INFINITY, -INFINITY}, total[2] = {};
  for (int start = 0; start < blockIdx.x * 32 + 32; start += 16) {
    __syncthreads();
    const int y = threadIdx.x / 4, x = threadIdx.x % 4 * 8, from = head + (start + y) * kDim + x;
    *reinterpret_cast<uint4*>(&keys[y][x]) = *reinterpret_cast<const uint4*>(k + from);
    *reinterpret_cast<uint4*>(&values[y][x]) = *reinterpret_cast<const uint4*>(v + from);
    __syncthreads();
    float score[2][4] = {};
    for (int n = 0; n < 2; ++n)
      for (int d = 0; d < 2; ++d) {
        const half* key = &keys[n * 8 + lane / 4][d * 16 + column];
        mma(score[n], query[d], pair(key), pair(key + 8));
      }
    unsigned weights[4];
    for (int r = 0; r < 2; ++r) {
      float s[4], top = peak[r];
      for (int i = 0; i < 4; ++i) {
        s[i] = start + i / 2 * 8 + column + i % 2 <= row + r * 8 ? score[i / 2][r * 2 + i % 2] * 0.255f : -INFINITY;
        top = fmaxf(top, s[i]);
      }
      for (int step = 1; step < 4; step *= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, step));
      const float rescale = exp2f(peak[r] - top);
      peak[r] = top, total[r] *= rescale;
      for (int i = 0; i < 4; ++i) total[r] += s[i] = exp2f(s[i] - top);
      for (int i = 0; i < 8; ++i) result[i / 2][r * 2 + i % 2] *= rescale;
      for (int n = 0; n < 2; ++n) {
        const __half2_raw packed = __floats2half2_rn(s[2 * n], s[2 * n + 1]);
        weights[n * 2 + r] = packed.x | unsigned(packed.y) << 16;
      }
    }
    for (int n = 0; n < 4; ++n) {
      unsigned b0, b1;
      const unsigned address = __cvta_generic_to_shared(&values[lane % 16][n * 8]);
      asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                   : "=r"(b0), "=r"(b1)
                   : "r"(address)
                   : "memory");
      mma(result[n], weights, b0, b1);
    }
  }
  for (int r = 0; r < 2; ++r) {
    for (int step = 1; step < 4; step *= 2) total[r] += __shfl_xor_sync(~0u, total[r], step);
    for (int n = 0; n < 4; ++n)
      out[(head + (row + r * 8) * kDim + n * 8 + column) / 2] =
          __floats2half2_rn(result[n][2 * r] / total[r], result[n][2 * r + 1] / total[r]);
  }
}

int main() {
  Rng rng(4);
  const auto random = [&] {
    return generate<half>(kHeads * kLength * kDim, [&](size_t) { return half(rng.f32(-2, 2)); });
  };
  Buffer<half> q(random()), k(random()), v(random());
  Buffer<half2> out(q.size / 2);
  attend<<<dim3(kLength / 32, kHeads), 64>>>(q, k, v, out);
  digest("attention", out);
}
