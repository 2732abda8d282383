// Declares cuBLAS's entry points. One body serves every type of element and both widths of integer:
//
//   void axpy(cublasHandle_t handle, i64 n, const void* alpha, const void* x, i64 incx, void* y, i64 incy) { ... }
//   WG_EVERY_TYPE(WG_BOTH_WIDTHS, axpy_v2, axpy);
//
// Each entry point has the signature in NVIDIA's header, and converts its arguments to the body's.
#pragma once

#include "in_program/api/entry.h"
#include "in_program/blas/number.h"

// Only pointers to these types occur, and their headers are slow to compile and need CCCL.
// NOLINTBEGIN(bugprone-reserved-identifier)
#define __CUDA_FP16_H__
#define __CUDA_BF16_H__
struct __half;
struct __nv_bfloat16;
// NOLINTEND(bugprone-reserved-identifier)
#include <cublasLt.h>

namespace wg::api::cublas {

using blas::Number;
using blas::Type;

constexpr Type kHalf{Number::kFp16}, kBfloat{Number::kBf16}, kSingle{Number::kFp32}, kDouble{Number::kFp64};
constexpr Type kSingleComplex{Number::kFp32, true}, kDoubleComplex{Number::kFp64, true};
constexpr Type kInt8{Number::kInt8}, kInt32{Number::kInt32};

// What a routine's name says.
struct Flavour {
  Type type;
  bool conjugates = false;  // As dotc and gerc do, and the routines for Hermitian matrices.
  Type scalar = type, output = type;
};

struct Symbol : Flavour {
  Symbol(std::string_view symbol, void* address, Flavour flavour) noexcept;

  std::string_view name;  // As programs spell it.
  void* entry_point;
};

// The one that this thread is in.
const Symbol& called();

// Ends the call with a status. A cause is shown to the user, once.
[[noreturn]] void refuse(cublasStatus_t status, const std::string& cause = {});

inline void require_valid(bool holds, std::string_view cause = {}) {
  if (!holds) refuse(CUBLAS_STATUS_INVALID_VALUE, std::string(cause));
}
inline void require_supported(bool holds, std::string_view cause) {
  if (!holds) refuse(CUBLAS_STATUS_NOT_SUPPORTED, std::string(cause));
}

cublasStatus_t make_call(const Symbol& symbol, void (*body)(const void*), const void* arguments) noexcept;

template <auto kBody>
struct Body;
template <class... Parameters, void (*kBody)(Parameters...)>
struct Body<kBody> {
  [[gnu::noinline]] static cublasStatus_t call(const Symbol& symbol, Parameters... arguments) noexcept {
    const auto bound = [&] { kBody(arguments...); };
    return make_call(
        symbol, [](const void* closure) { (*static_cast<decltype(&bound)>(closure))(); }, &bound);
  }
};

template <const Symbol& kSymbol, auto kBody, class... Declared>
cublasStatus_t enter(Declared... arguments) noexcept {
  return Body<kBody>::call(kSymbol, arguments...);
}

// The header overloads some names for C++, so the 32-bit form's signature is made from the 64-bit form's.
template <class... Wide>
auto narrowed(cublasStatus_t (*)(Wide...))
    -> cublasStatus_t (*)(std::conditional_t<std::is_same_v<Wide, int64_t>, int, Wide>...);

}  // namespace wg::api::cublas

#define WG_CUBLAS_AS(Signature, name, body, ...) \
  static const Symbol name##_symbol(             \
      #name, reinterpret_cast<void*>(static_cast<Signature>(enter<name##_symbol, body>)), {__VA_ARGS__})
#define WG_CUBLAS(name, ...) WG_CUBLAS_AS(decltype(&::name), name, __VA_ARGS__)
#define WG_BOTH_WIDTHS(name, ...) \
  WG_CUBLAS(name, __VA_ARGS__);   \
  WG_CUBLAS(name##_64, __VA_ARGS__)
#define WG_OVERLOADED(name, ...)                                    \
  WG_CUBLAS_AS(decltype(narrowed(::name##_64)), name, __VA_ARGS__); \
  WG_CUBLAS(name##_64, __VA_ARGS__)

// `declare` is WG_CUBLAS or WG_BOTH_WIDTHS.
#define WG_REAL(declare, stem, body)     \
  declare(cublasS##stem, body, kSingle); \
  declare(cublasD##stem, body, kDouble)
#define WG_COMPLEX(declare, stem, body, conjugates)         \
  declare(cublasC##stem, body, kSingleComplex, conjugates); \
  declare(cublasZ##stem, body, kDoubleComplex, conjugates)
#define WG_EVERY_TYPE(declare, stem, body) \
  WG_REAL(declare, stem, body);            \
  WG_COMPLEX(declare, stem, body, false)
