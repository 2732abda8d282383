// Triangular systems, and the LU and QR factorisations of batches, stored as LAPACK stores them.
#pragma once

#include <optional>

#include "in_program/blas/job.h"

namespace wg::blas {

// b = alpha * inverse(a) * b, for a triangular `a`. An alpha of zero leaves both unread.
Job solve_triangular(const Operand& alpha, const Operand& a, const Operand& b, i64 batch);

// Without `pivots`, no rows are exchanged. `info` gets the position of the first zero on U's diagonal, or 0.
Job factor_lu(const Operand& a, const std::optional<Operand>& pivots, const std::optional<Operand>& info, i64 batch);
// b = inverse(a) * b, where `lu` is transposed or conjugated as `a` is to be.
Job solve_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& b, i64 batch);
Job invert_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& inverse,
              const std::optional<Operand>& info, i64 batch);
Job invert(const Operand& a, const Operand& inverse, const std::optional<Operand>& info, i64 batch);

// R, and below it the Householder vectors, whose scales go to `tau`.
Job factor_qr(const Operand& a, const Operand& tau, i64 batch);
// Least squares, for an `a` with no more columns than rows. It is factored, and the solution starts `b`.
Job solve_least_squares(const Operand& a, const Operand& b, const std::optional<Operand>& info, i64 batch);

}  // namespace wg::blas
