// Declares cuSPARSE's entry points. One body serves every type of element:
//
//   void gtsv(cusparseHandle_t handle, i64 m, i64 n, const void* lower, ...) { ... }
//   WG_SPARSE_TYPES(gtsv2, gtsv);
#pragma once

#define DISABLE_CUSPARSE_DEPRECATED

#include "in_program/api/libraries/entry.h"
// It must come second.
#include <cusparse.h>

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<cusparseStatus_t>{.name = "cuSPARSE",
                                                    .invalid_value = CUSPARSE_STATUS_INVALID_VALUE,
                                                    .not_supported = CUSPARSE_STATUS_NOT_SUPPORTED,
                                                    .not_initialised = CUSPARSE_STATUS_NOT_INITIALIZED,
                                                    .out_of_memory = CUSPARSE_STATUS_ALLOC_FAILED,
                                                    .not_while_capturing = CUSPARSE_STATUS_EXECUTION_FAILED,
                                                    .failed = CUSPARSE_STATUS_EXECUTION_FAILED};

}  // namespace wg::api::libraries

namespace wg::api::cusparse {

using namespace libraries;

}  // namespace wg::api::cusparse

#define WG_SPARSE_TYPES(stem, body)                  \
  WG_LIBRARY(cusparseS##stem, body, kSingle);        \
  WG_LIBRARY(cusparseD##stem, body, kDouble);        \
  WG_LIBRARY(cusparseC##stem, body, kSingleComplex); \
  WG_LIBRARY(cusparseZ##stem, body, kDoubleComplex)
