// A batch of FP8 products has one amax. Each member in turn has the largest elements.
#include <cublasLt.h>
#include <cuda_runtime_api.h>

#include <cstdint>
#include <cstdio>
#include <initializer_list>

constexpr int kSide = 32, kBatch = 3;
constexpr int64_t kCount = kSide * kSide;

cublasLtMatrixLayout_t batch_of(cudaDataType type) {
  cublasLtMatrixLayout_t layout = nullptr;
  cublasLtMatrixLayoutCreate(&layout, type, kSide, kSide, kSide);
  cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, &kBatch, sizeof kBatch);
  cublasLtMatrixLayoutSetAttribute(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, &kCount, sizeof kCount);
  return layout;
}

int main() {
  void *a = nullptr, *c = nullptr, *d = nullptr, *amax = nullptr;
  for (void** buffer : {&a, &c, &d, &amax}) cudaMalloc(buffer, 2 * kBatch * kCount);
  cublasLtHandle_t handle = nullptr;
  cublasLtCreate(&handle);
  cublasLtMatmulDesc_t matmul = nullptr;
  cublasLtMatmulDescCreate(&matmul, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const cublasOperation_t transposed = CUBLAS_OP_T;
  cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, sizeof transposed);
  cublasLtMatmulDescSetAttribute(matmul, CUBLASLT_MATMUL_DESC_AMAX_D_POINTER, &amax, sizeof amax);

  constexpr int kOneInFp8 = 0x38, kTwoInFp8 = 0x40;
  const float one = 1, zero = 0;
  for (int member = 0; member < kBatch; ++member) {
    cudaMemset(a, kOneInFp8, kBatch * kCount);
    cudaMemset(static_cast<char*>(a) + member * kCount, kTwoInFp8, kCount);
    cublasLtMatmul(handle, matmul, &one, a, batch_of(CUDA_R_8F_E4M3), a, batch_of(CUDA_R_8F_E4M3), &zero, c,
                   batch_of(CUDA_R_16BF), d, batch_of(CUDA_R_8F_E4M3), nullptr, nullptr, 0, nullptr);
    float largest = 0;
    cudaMemcpy(&largest, amax, sizeof largest, cudaMemcpyDeviceToHost);
    std::printf("%g\n", largest);
  }
}
