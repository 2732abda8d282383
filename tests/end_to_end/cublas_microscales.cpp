// cuBLASLt's MXFP8 and NVFP4 against a plain loop, on a batch whose sizes fill no tile of scales. Sums are exact.
#include <cublasLt.h>

#include <cmath>
#include <string>

#include "../programs/case.h"

constexpr int kRows = 528, kColumns = 136, kBatch = 2;
constexpr float kFp4[] = {0, 0.5, 1, 1.5, 2, 3, 4, 6};
Rng rng(2);

// Lines of `depth` elements, each with its scale applied, and the bytes that stand for them.
struct Factor {
  Factor(bool is_fp4, int lines, int depth) {
    const int block = is_fp4 ? 16 : 32, tiles_along = (depth / block + 3) / 4, strips = (lines + 127) / 128;
    bytes.resize(kBatch * lines * depth / (is_fp4 ? 2 : 1));
    scales = generate<uint8_t>(kBatch * strips * tiles_along * 512, [](size_t) { return rng.below(3); });
    for (int at = 0; at < kBatch * lines * depth; ++at) {
      const int member = at / depth / lines, line = at / depth % lines, index = at % depth / block;
      const int tile = (member * strips + line / 128) * tiles_along + index / 4;
      const int power = scales[tile * 512 + line % 32 * 16 + line / 32 % 4 * 4 + index % 4];
      const uint32_t sign = rng.below(2), code = rng.below(8);
      values.push_back(std::ldexp((is_fp4 ? kFp4[code] : 1 + code / 8.0F) * (sign ? -1 : 1), power));
      bytes[is_fp4 ? at / 2 : at] |= is_fp4 ? (sign << 3 | code) << at % 2 * 4 : sign << 7 | 0x38 | code;
    }
    for (uint8_t& scale : scales) scale = is_fp4 ? 0x38 + 8 * scale : 127 + scale;
  }

  std::vector<float> values;
  std::vector<uint8_t> bytes, scales;
};

cublasLtMatrixLayout_t layout_of(cudaDataType type, int rows, int columns) {
  cublasLtMatrixLayout_t layout;
  cublasLtMatrixLayoutCreate(&layout, type, rows, columns, rows);
  const int64_t stride = rows * columns;
  cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &kBatch, sizeof kBatch);
  cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &stride, sizeof stride);
  return layout;
}

int main(int, char** arguments) {
  const bool is_fp4 = std::string(arguments[1]) == "nvfp4";
  const int depth = std::atoi(arguments[2]);
  const Factor a(is_fp4, kRows, depth), b(is_fp4, kColumns, depth);
  const Buffer<uint8_t> of_a(a.bytes), of_b(b.bytes), a_scales(a.scales), b_scales(b.scales);
  const Buffer<float> d(kBatch * kRows * kColumns);

  cublasLtHandle_t handle;
  cublasLtCreate(&handle);
  cublasLtMatmulDesc_t matmul;
  cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const auto set = [&](auto key, auto value) { cublasLtMatmulDescSetAttribute(matmul, key, &value, sizeof value); };
  const auto mode = is_fp4 ? CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3 : CUBLASLT_MATMUL_MATRIX_SCALE_VEC32_UE8M0;
  set(CUBLASLT_MATMUL_DESC_TRANSA, CUBLAS_OP_T);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, mode);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, mode);
  set(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, a_scales.ptr);
  set(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, b_scales.ptr);
  const cudaDataType type = is_fp4 ? CUDA_R_4F_E2M1 : CUDA_R_8F_E4M3;
  const cublasLtMatrixLayout_t of_d = layout_of(CUDA_R_32F, kRows, kColumns);
  const float alpha = 2, beta = 0;
  const int status =
      cublasLtMatmul(handle, matmul, &alpha, of_a, layout_of(type, depth, kRows), of_b,
                     layout_of(type, depth, kColumns), &beta, d, of_d, d, of_d, nullptr, nullptr, 0, nullptr);
  if (status != 0) return std::printf("status %d\n", status), 0;

  const std::vector<float> found = d.read();
  int wrong = 0;
  for (int at = 0; at < kBatch * kRows * kColumns; ++at) {
    const int column = at / kRows, row = column / kColumns * kRows + at % kRows;
    float sum = 0;
    for (int k = 0; k < depth; ++k) sum += a.values[row * depth + k] * b.values[column * depth + k];
    wrong += found[at] != alpha * sum;
  }
  std::printf("%d wrong\n", wrong);
}
