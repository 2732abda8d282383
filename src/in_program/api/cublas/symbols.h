// Declares cuBLAS's entry points. One body serves every type of element and both widths of integer:
//
//   void axpy(cublasHandle_t handle, i64 n, const void* alpha, const void* x, i64 incx, void* y, i64 incy) { ... }
//   WG_EVERY_TYPE(WG_BOTH_WIDTHS, axpy_v2, axpy);
#pragma once

#include "in_program/api/libraries/entry.h"
// It must come second.
#include <cublasLt.h>

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<cublasStatus_t>{
    .name = "cuBLAS",
    .invalid_value = CUBLAS_STATUS_INVALID_VALUE,
    .not_supported = CUBLAS_STATUS_NOT_SUPPORTED,
    .not_initialised = CUBLAS_STATUS_NOT_INITIALIZED,
    .out_of_memory = CUBLAS_STATUS_ALLOC_FAILED,
    .not_while_capturing = CUBLAS_STATUS_INTERNAL_ERROR,
    .failed = CUBLAS_STATUS_EXECUTION_FAILED,
    .remedy_for_invalid = "correct the call; cuBLAS stores a matrix a column after another"};

}  // namespace wg::api::libraries

namespace wg::api::cublas {

using namespace libraries;

// The header overloads some names for C++, so the 32-bit form's signature is made from the 64-bit form's.
template <class... Wide>
auto narrowed(cublasStatus_t (*)(Wide...))
    -> cublasStatus_t (*)(std::conditional_t<std::is_same_v<Wide, int64_t>, int, Wide>...);

}  // namespace wg::api::cublas

#define WG_BOTH_WIDTHS(name, ...) \
  WG_LIBRARY(name, __VA_ARGS__);  \
  WG_LIBRARY(name##_64, __VA_ARGS__)
#define WG_OVERLOADED(name, ...)                                     \
  WG_LIBRARY_AS(decltype(narrowed(::name##_64)), name, __VA_ARGS__); \
  WG_LIBRARY(name##_64, __VA_ARGS__)

// `declare` is WG_LIBRARY or WG_BOTH_WIDTHS.
#define WG_REAL(declare, stem, body)     \
  declare(cublasS##stem, body, kSingle); \
  declare(cublasD##stem, body, kDouble)
#define WG_COMPLEX(declare, stem, body, conjugates)         \
  declare(cublasC##stem, body, kSingleComplex, conjugates); \
  declare(cublasZ##stem, body, kDoubleComplex, conjugates)
#define WG_EVERY_TYPE(declare, stem, body) \
  WG_REAL(declare, stem, body);            \
  WG_COMPLEX(declare, stem, body, false)
