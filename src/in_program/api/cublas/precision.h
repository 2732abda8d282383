// Which types of matrix a product takes under each compute type, and how it is summed.
#pragma once

#include "in_program/api/cublas/symbols.h"
#include "in_program/blas/product.h"

namespace wg::api::cublas {

struct Precision {
  Type a, b, c, scalar;
  cublasComputeType_t compute = CUBLAS_COMPUTE_32F;
};

inline bool is_fp8(Type type) { return type.number == Number::kE4m3 || type.number == Number::kE5m2; }

// Outside cuBLASLt, FP8 is an invalid value, where any other type that does not fit is unsupported.
inline void refuse_fp8(std::initializer_list<cudaDataType> types) {
  for (const cudaDataType type : types)
    require_valid(type != CUDA_R_8F_E4M3 && type != CUDA_R_8F_E5M2, "only cuBLASLt takes FP8");
}

// CUBLAS_COMPUTE_32F, or one of its variants.
bool computes_in_single(cublasComputeType_t compute);

// For all but FP8, which only cuBLASLt has. Refuses the call if cuBLAS has no such product.
Precision precision_of(Type a, Type b, Type c, cublasComputeType_t compute);

// The compute type that a handle's math mode makes of a call's.
cublasComputeType_t under_math_mode(cublasComputeType_t compute, cublasMath_t math);

// Chooses the arithmetic, as the card's library would on the stream's GPU, and queues the product.
void queue_product(blas::Product product, cublasComputeType_t compute, cudaStream_t stream);

}  // namespace wg::api::cublas
