#include "in_program/api/cublas/precision.h"

#include "in_program/api/libraries/work.h"
#include "in_program/api/simulator.h"
#include "support/text.h"

namespace wg::api::cublas {
namespace {

using Kind = blas::Arithmetic::Kind;

// Where there is TF32, it serves all three FAST types.
bool lowers_single(const blas::Product& product, cublasComputeType_t compute, u32 sm) {
  static const bool is_overridden = environment("NVIDIA_TF32_OVERRIDE") == "0";
  // Products with a vector have kernels of their own.
  if (std::min({product.a.rows(), product.a.columns(), product.b.columns()}) == 1) return false;
  if (sm < 80) return compute == CUBLAS_COMPUTE_32F_FAST_16F && !product.a.type.is_complex;
  return !is_overridden && (compute == CUBLAS_COMPUTE_32F_FAST_TF32 || compute == CUBLAS_COMPUTE_32F_FAST_16F ||
                            compute == CUBLAS_COMPUTE_32F_FAST_16BF);
}

Kind kind_of(const blas::Product& product, cublasComputeType_t compute, u32 sm) {
  if (product.microscales) return Kind::kFp64;
  if (is_fp8(product.a.type)) return Kind::kTensorCores;
  if (compute == CUBLAS_COMPUTE_16F_PEDANTIC) return Kind::kFusedHalves;
  if (compute == CUBLAS_COMPUTE_32F_PEDANTIC) return Kind::kFp64;
  const Number number = product.a.type.number;
  const bool has_tensor_form = number == Number::kFp16 || (number == Number::kBf16 && sm >= 80) ||
                               (number == Number::kFp32 && lowers_single(product, compute, sm));
  return has_tensor_form ? Kind::kTensorCores : Kind::kFp64;
}

}  // namespace

bool computes_in_single(cublasComputeType_t compute) {
  constexpr std::array kVariants{CUBLAS_COMPUTE_32F,           CUBLAS_COMPUTE_32F_PEDANTIC,
                                 CUBLAS_COMPUTE_32F_FAST_16F,  CUBLAS_COMPUTE_32F_FAST_16BF,
                                 CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_COMPUTE_32F_EMULATED_16BFX9};
  return std::ranges::count(kVariants, compute) != 0;
}

Precision precision_of(Type a, Type b, Type c, cublasComputeType_t compute) {
  Precision precision{a, b, c, c, compute};
  bool is_listed = false;
  switch (compute) {
    case CUBLAS_COMPUTE_16F:
    case CUBLAS_COMPUTE_16F_PEDANTIC: is_listed = a == kHalf && c == kHalf; break;
    case CUBLAS_COMPUTE_32I:
    case CUBLAS_COMPUTE_32I_PEDANTIC: is_listed = a == kInt8 && c == kInt32; break;
    case CUBLAS_COMPUTE_64F:
    case CUBLAS_COMPUTE_64F_PEDANTIC:
    case CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT: is_listed = a.number == Number::kFp64 && c == a; break;
    case CUBLAS_COMPUTE_32F_FAST_16F:
    case CUBLAS_COMPUTE_32F_FAST_16BF:
    case CUBLAS_COMPUTE_32F_FAST_TF32:
    case CUBLAS_COMPUTE_32F:
    case CUBLAS_COMPUTE_32F_PEDANTIC:
    case CUBLAS_COMPUTE_32F_EMULATED_16BFX9:
      precision.scalar = {Number::kFp32, a.is_complex};
      is_listed = a == kHalf || a == kBfloat
                      ? c == a || c == kSingle
                      : (a.number == Number::kFp32 || a.number == Number::kInt8) && c == precision.scalar;
      break;
  }
  require_supported(is_listed && a == b, "cuBLAS has no product with these types of matrix and this compute type");
  return precision;
}

cublasComputeType_t under_math_mode(cublasComputeType_t compute, cublasMath_t math) {
  const int mode = math & ~CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  if (compute != CUBLAS_COMPUTE_32F) return compute;
  if (mode == CUBLAS_TF32_TENSOR_OP_MATH) return CUBLAS_COMPUTE_32F_FAST_TF32;
  return mode == CUBLAS_TENSOR_OP_MATH ? CUBLAS_COMPUTE_32F_FAST_16F : compute;
}

void queue_product(blas::Product product, cublasComputeType_t compute, cudaStream_t stream) {
  if (product.batch == 0) return;
  blas::Arithmetic& arithmetic = product.arithmetic;
  arithmetic.sm = simulator().stream(stream)->context().gpu().sm;
  arithmetic.kind = kind_of(product, compute, arithmetic.sm);
  arithmetic.in_half = compute == CUBLAS_COMPUTE_16F || compute == CUBLAS_COMPUTE_16F_PEDANTIC;
  const bool uses_tensor_cores = arithmetic.kind == Kind::kTensorCores;
  queue(blas::multiply(std::move(product)), stream, uses_tensor_cores);
}

}  // namespace wg::api::cublas
