// Declares the entry points of a library's stand-in. One body may serve every type of element and width of integer:
//
//   void axpy(cublasHandle_t handle, i64 n, const void* alpha, const void* x, i64 incx, void* y, i64 incy) { ... }
//   WG_LIBRARY(cublasSaxpy_v2, axpy, kSingle);
//
// Each entry point has the signature in NVIDIA's header, and converts its arguments to the body's. A body runs under
// the driver's lock, and ends badly by throwing. The library is known by the type of status that the header returns.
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

namespace wg::api::libraries {

using blas::Number;
using blas::Type;

constexpr Type kHalf{Number::kFp16}, kBfloat{Number::kBf16}, kSingle{Number::kFp32}, kDouble{Number::kFp64};
constexpr Type kSingleComplex{Number::kFp32, true}, kDoubleComplex{Number::kFp64, true};
constexpr Type kInt8{Number::kInt8}, kInt32{Number::kInt32}, kInt64{Number::kInt64};

// A library's own statuses for what can go wrong in any of them. Success is 0 in all.
struct Dialect {
  std::string_view name;  // As "cuBLAS".
  int invalid_value, not_supported;
  int not_initialised;  // There is no device, or this thread may not call CUDA.
  int out_of_memory;
  int not_while_capturing;
  int failed;  // For any other error of CUDA's.
  std::string_view remedy_for_invalid = "correct the call";
};

// Each library's header specialises this for its type of status.
template <class Status>
inline constexpr std::nullptr_t kDialect = nullptr;

// What a routine's name says.
struct Flavour {
  Type type;
  bool conjugates = false;  // As dotc and gerc do, and the routines for Hermitian matrices.
  Type scalar = type, output = type;
};

// Symbols only join a list as the core loads, so a program that calls no library pays little for them.
struct Symbol : Flavour {
  // A symbol of CUDA 12's library alone ends with "/12".
  Symbol(const char* exported, void* address, Flavour flavour) noexcept;

  // As programs spell it.
  std::string_view name() const;

  const char* symbol;
  void* entry_point;
  const Symbol* next;
};

// Null if there is no stand-in for it.
void* find_entry_point(std::string_view symbol);

// The one that this thread is in, and its library.
const Symbol& called();
const Dialect& dialect();

// Ends the call with a status. A cause is shown to the user, once.
[[noreturn]] void refuse(int status, const std::string& cause = {}, std::string_view remedy = {});

// Ends the call with a status that is no error.
[[noreturn]] void answer(int status);

inline void require_valid(bool holds, std::string_view cause = {}) {
  if (!holds) refuse(dialect().invalid_value, std::string(cause));
}
inline void require_supported(bool holds, std::string_view cause) {
  if (!holds) refuse(dialect().not_supported, std::string(cause));
}

int make_call(const Symbol& symbol, const Dialect& library, void (*body)(const void*), const void* arguments) noexcept;

template <auto kBody>
struct Body;
template <class... Parameters, void (*kBody)(Parameters...)>
struct Body<kBody> {
  [[gnu::noinline]] static int call(const Symbol& symbol, const Dialect& library, Parameters... arguments) noexcept {
    const auto bound = [&] { kBody(arguments...); };
    return make_call(
        symbol, library, [](const void* closure) { (*static_cast<decltype(&bound)>(closure))(); }, &bound);
  }
};

template <const Symbol& kSymbol, auto kBody, class Status, class... Declared>
Status enter(Declared... arguments) noexcept {
  return static_cast<Status>(Body<kBody>::call(kSymbol, kDialect<Status>, arguments...));
}

}  // namespace wg::api::libraries

// The arguments after the body are those of a Flavour.
#define WG_LIBRARY_NAMED(symbol, variable, Signature, body, ...)                                            \
  static const ::wg::api::libraries::Symbol variable(                                                       \
      symbol, reinterpret_cast<void*>(static_cast<Signature>(::wg::api::libraries::enter<variable, body>)), \
      {__VA_ARGS__})
#define WG_LIBRARY_AS(Signature, name, ...) WG_LIBRARY_NAMED(#name, name##_symbol, Signature, __VA_ARGS__)
#define WG_LIBRARY(name, ...) WG_LIBRARY_AS(decltype(&::name), name, __VA_ARGS__)
// For what CUDA 12's library does differently.
#define WG_OLDER_LIBRARY(name, ...) WG_LIBRARY_NAMED(#name "/12", name##_older_symbol, decltype(&::name), __VA_ARGS__)
