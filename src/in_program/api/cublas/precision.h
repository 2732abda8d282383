// Which types of matrix a product takes under each compute type.
#pragma once

#include "in_program/api/cublas/symbols.h"

namespace wg::api::cublas {

struct Precision {
  Type a, b, c, scalar;
  bool allows_tf32 = false;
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

}  // namespace wg::api::cublas
