// Calls LAPACK on matrices of real or complex FP64:
//
//   call(LAPACKE_dpotrs, LAPACKE_zpotrs, 'L', n, nrhs, a, b);
//
// A matrix stands for two arguments, its elements and its leading dimension.
#pragma once

#include <tuple>

#include "in_program/blas/matrix.h"

#define lapack_complex_float std::complex<float>
#define lapack_complex_double std::complex<double>
#include <lapacke.h>

namespace wg::lapack {

// A vector, as an argument.
struct Elements {
  explicit Elements(const blas::Matrix& vector) : first(vector.data()) {}
  operator double*() const { return first; }
  operator blas::Complex*() const { return reinterpret_cast<blas::Complex*>(first); }

  double* first;
};

// Stops the run if LAPACK's integers cannot hold it.
lapack_int narrowed(i64 size);
// What LAPACK says of the matrix. Throws if it had no memory or refused an argument.
i64 checked(lapack_int info);

inline auto expanded(const auto& argument) { return std::tuple(argument); }
inline auto expanded(const i64& size) { return std::tuple(narrowed(size)); }
inline auto expanded(const blas::Matrix& matrix) {
  return std::tuple(Elements(matrix), narrowed(std::max<i64>(matrix.column_step(), 1)));
}

inline bool is_complex(const auto& /*argument*/) { return false; }
inline bool is_complex(const blas::Matrix& matrix) { return matrix.is_complex(); }

i64 call_one(auto routine, const auto&... arguments) {
  return checked(std::apply(routine, std::tuple_cat(std::tuple(LAPACK_COL_MAJOR), expanded(arguments)...)));
}

i64 call(auto real, auto complex, const auto&... arguments) {
  return (is_complex(arguments) || ...) ? call_one(complex, arguments...) : call_one(real, arguments...);
}

}  // namespace wg::lapack
