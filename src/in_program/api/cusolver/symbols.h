// Declares cuSOLVER's entry points. One body serves every type of element, as in api/libraries/entry.h.
#pragma once

#include "in_program/api/libraries/entry.h"
// It must come second.
#define DISABLE_CUSOLVER_DEPRECATED
#define DISABLE_CUSPARSE_DEPRECATED
#include <cusolverDn.h>

namespace wg::api::libraries {

template <>
inline constexpr Dialect kDialect<cusolverStatus_t>{
    .name = "cuSOLVER",
    .invalid_value = CUSOLVER_STATUS_INVALID_VALUE,
    .not_supported = CUSOLVER_STATUS_NOT_SUPPORTED,
    .not_initialised = CUSOLVER_STATUS_NOT_INITIALIZED,
    .out_of_memory = CUSOLVER_STATUS_ALLOC_FAILED,
    .not_while_capturing = CUSOLVER_STATUS_INTERNAL_ERROR,
    .failed = CUSOLVER_STATUS_EXECUTION_FAILED,
    .remedy_for_invalid = "correct the call; cuSOLVER stores a matrix a column after another"};

}  // namespace wg::api::libraries

namespace wg::api::cusolver {

using namespace libraries;

// A stand-in works in the host's memory, so it asks for a token workspace: this many elements, or bytes.
constexpr int kWorkspace = 16;

// What the card's bufferSize call checks of its arguments.
enum Sizing : u32 {
  kNothing = 0,
  kHandle = 1,
  kFill = 2,
  kTypes = 4,  // They are of one precision.
  kOrder = 8,  // The first integer is not negative.
  kSides = 16  // Nor are the first three.
};

// Goes through the arguments of a bufferSize call, and knows each by its type.
class SizeQuery {
 public:
  explicit SizeQuery(u32 checks) : checks_(checks) {}

  void take(const auto& /*other*/) {}
  void take(cusolverDnHandle_t handle);
  void take(cublasFillMode_t fill);
  void take(cudaDataType type);
  void take(int number) { take(i64{number}); }
  void take(i64 number);
  void take(int* elements) { elements_ = elements; }  // The last such.
  void take(size_t* bytes) { bytes_.push_back(bytes); }
  void answer() const;

 private:
  u32 checks_, integers_ = 0;
  std::optional<Number> precision_;
  int* elements_ = nullptr;
  std::vector<size_t*> bytes_;  // On the device, and then on the host.
};

template <u32 kChecks, class... Declared>
void give_size(Declared... arguments) {
  SizeQuery query(kChecks);
  (query.take(arguments), ...);
  query.answer();
}

template <u32 kChecks, class... Declared>
constexpr auto size_body(cusolverStatus_t (* /*declared*/)(Declared...)) {
  return give_size<kChecks, Declared...>;
}

}  // namespace wg::api::cusolver

// A routine and its bufferSize call.
#define WG_SIZED(name, body, checks, ...) \
  WG_LIBRARY(name, body, __VA_ARGS__);    \
  WG_LIBRARY(name##_bufferSize, size_body<(checks)>(decltype (&::name##_bufferSize)()), __VA_ARGS__)

// `declare` is WG_LIBRARY or WG_SIZED. Complex routines have a stem of their own, as "ungqr" is for "orgqr".
#define WG_FOUR_TYPES(declare, real, complex, ...)            \
  declare(cusolverDnS##real, __VA_ARGS__, kSingle);           \
  declare(cusolverDnD##real, __VA_ARGS__, kDouble);           \
  declare(cusolverDnC##complex, __VA_ARGS__, kSingleComplex); \
  declare(cusolverDnZ##complex, __VA_ARGS__, kDoubleComplex)
