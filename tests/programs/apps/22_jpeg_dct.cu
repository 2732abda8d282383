// JPEG's 8x8 DCT, quantisation and reconstruction, with the error of each block.
#include "case.h"

constexpr int kWidth = 96, kHeight = 64;
__constant__ unsigned char quantiser[8][8];

__global__ void encode(const unsigned char* image, size_t pitch, short* coefficients) {
  __shared__ float basis[8][8], block[8][9], rows[8][9];
  const int x = threadIdx.x, y = threadIdx.y;
  basis[y][x] = (y ? 0.5f : sqrtf(0.125f)) * cospif((2 * x + 1) * y / 16.0f);
  block[y][x] = image[(blockIdx.y * 8 + y) * pitch + blockIdx.x * 8 + x] - 128;
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; ++k) sum += block[y][k] * basis[x][k];
  rows[y][x] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < 8; ++k) sum += rows[k][x] * basis[y][k];
  coefficients[(blockIdx.y * gridDim.x + blockIdx.x) * 64 + y * 8 + x] = lrintf(sum / quantiser[y][x]);
}

// Decodes in 13-bit fixed point.
__global__ void decode(const short* coefficients, const unsigned char* image, size_t pitch, unsigned* errors) {
  __shared__ short basis[8][8], block[8][8];
  __shared__ int rows[8][8];
  const int x = threadIdx.x, y = threadIdx.y, index = blockIdx.y * gridDim.x + blockIdx.x;
  basis[y][x] = __float2int_rn((y ? 4096 : 2896.3f) * cospif((2 * x + 1) * y / 16.0f));
  block[y][x] = coefficients[index * 64 + y * 8 + x] * quantiser[y][x];
  __syncthreads();
  int sum = 1 << 10;
  for (int k = 0; k < 8; ++k) sum += block[y][k] * basis[k][x];
  rows[y][x] = sum >> 11;
  __syncthreads();
  sum = 1 << 14;
  for (int k = 0; k < 8; ++k) sum += __mul24(rows[k][x], basis[k][y]);
  const int pixel = min(max((sum >> 15) + 128, 0), 255);
  atomicAdd(&errors[index], __sad(pixel, image[(blockIdx.y * 8 + y) * pitch + blockIdx.x * 8 + x], 0));
}

int main() {
  Rng rng(22);
  const auto pixels =
      generate<unsigned char>(kWidth * kHeight, [&](size_t i) { return i % kWidth * 2 + rng.below(60); });
  const auto steps = generate<unsigned char>(64, [](size_t i) { return 6 + 5 * (i / 8 + i % 8); });
  CHECK(cudaMemcpyToSymbol(quantiser, steps.data(), 64));
  unsigned char* image;
  size_t pitch;
  CHECK(cudaMallocPitch(&image, &pitch, kWidth, kHeight));
  CHECK(cudaMemcpy2D(image, pitch, pixels.data(), kWidth, kWidth, kHeight, cudaMemcpyHostToDevice));
  Buffer<short> coefficients(pixels.size());
  Buffer<unsigned> errors(pixels.size() / 64);
  errors.zero();
  const dim3 grid(kWidth / 8, kHeight / 8), block(8, 8);
  encode<<<grid, block>>>(image, pitch, coefficients);
  decode<<<grid, block>>>(coefficients, image, pitch, errors);
  digest("coefficients", coefficients);
  digest("errors", errors);
  CHECK(cudaFree(image));
}
