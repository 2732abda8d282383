// A two-layer fp16 perceptron on tensor cores through WMMA, with a fused bias and ReLU.
#include <cuda_fp16.h>
#include <mma.h>

#include "case.h"

namespace wmma = nvcuda::wmma;
constexpr int kBatch = 64, kInputs = 128, kHidden = 96, kOutputs = 32;

// Four warps compute a 32x32 tile of relu(x * transpose(weights) + bias).
template <class Accumulator>
__global__ void layer(const half* x, const half* weights, const float* bias, half* y, int inputs, int outputs) {
  __shared__ alignas(32) half left[32][40];
  __shared__ alignas(32) half right[32][40];
  __shared__ alignas(32) Accumulator tile[32][32];
  const int warp = threadIdx.x / 32, row = warp / 2 * 16, column = warp % 2 * 16;
  wmma::fragment<wmma::accumulator, 16, 16, 16, Accumulator> sums;
  wmma::fill_fragment(sums, Accumulator(0.0f));
  for (int start = 0; start < inputs; start += 32) {
    const int r = threadIdx.x / 4, c = threadIdx.x % 4 * 8;
    *reinterpret_cast<int4*>(&left[r][c]) =
        *reinterpret_cast<const int4*>(x + (blockIdx.y * 32 + r) * inputs + start + c);
    *reinterpret_cast<int4*>(&right[r][c]) =
        *reinterpret_cast<const int4*>(weights + (blockIdx.x * 32 + r) * inputs + start + c);
    __syncthreads();
    for (int k = 0; k < 32; k += 16) {
      wmma::fragment<wmma::matrix_a, 16, 16, 16, half, wmma::row_major> a;
      wmma::fragment<wmma::matrix_b, 16, 16, 16, half, wmma::col_major> b;
      wmma::load_matrix_sync(a, &left[row][k], 40);
      wmma::load_matrix_sync(b, &right[column][k], 40);
      wmma::mma_sync(sums, a, b, sums);
    }
    __syncthreads();
  }
  wmma::store_matrix_sync(&tile[row][column], sums, 32, wmma::mem_row_major);
  __syncthreads();
  const int output = blockIdx.x * 32 + threadIdx.x % 32;
  for (int r = warp; r < 32; r += 4)
    y[(blockIdx.y * 32 + r) * outputs + output] = fmaxf(float(tile[r][threadIdx.x % 32]) + bias[output], 0);
}

int main() {
  Rng rng(19);
  const auto random = [&](int n) { return generate<half>(n, [&](size_t) { return half(rng.f32(-0.5f, 0.5f)); }); };
  Buffer<half> x(random(kBatch * kInputs)), first(random(kHidden * kInputs)), second(random(kOutputs * kHidden));
  Buffer<float> bias(generate<float>(kHidden, [&](size_t) { return rng.f32(0, 1); }));
  Buffer<half> hidden(kBatch * kHidden), y(kBatch * kOutputs);
  layer<float><<<dim3(kHidden / 32, kBatch / 32), 128>>>(x, first, bias, hidden, kInputs, kHidden);
  layer<half><<<dim3(kOutputs / 32, kBatch / 32), 128>>>(hidden, second, bias, y, kHidden, kOutputs);
  digest("hidden", hidden);
  digest("outputs", y);
}
