// Which types of matrix a product takes under each compute type.
#pragma once

#include "api/cublas/symbols.h"

namespace wg::api::cublas {

struct Precision {
  Type a, b, c, scalar;
  bool allows_tf32 = false;
};

inline bool is_fp8(Type type) { return type.number == Number::kE4m3 || type.number == Number::kE5m2; }

// For all but FP8, which only cuBLASLt has. Refuses the call if cuBLAS has no such product.
Precision precision_of(Type a, Type b, Type c, cublasComputeType_t compute);

}  // namespace wg::api::cublas
