// Householder's reductions, and the products of their reflectors, whose scales are in `tau`.
#pragma once

#include "in_program/lapack/job.h"

namespace wg::lapack {

// R, and below it the reflectors.
Job factor_qr(const Operand& a, const Operand& tau, const Batch& batch);
// For an `a` with no more columns than rows. It is factored, and the solution starts `b`. `info` gets the position of
// the first zero on R's diagonal.
Job solve_least_squares(const Operand& a, const Operand& b, const Batch& batch);
// The same with the solution in `x`. Only if a column depends on the others does `a` get its factors. Then `info` is
// `info_if_deficient`, and `is_deficient` is set.
Job fit(const Operand& a, const Operand& b, const Operand& x, const Operand& is_deficient, i64 info_if_deficient,
        const Batch& batch);

struct Diagonals {
  Operand main, beside;
};
Job reduce_to_bidiagonal(const Operand& a, const Diagonals& result, const Operand& tau_q, const Operand& tau_p,
                         const Batch& batch);
// `a` is one triangle of a Hermitian matrix.
Job reduce_to_tridiagonal(const Operand& a, const Diagonals& result, const Operand& tau, const Batch& batch);

// These replace the reflectors in `a` with their product.
Job form_q(const Operand& a, const Operand& tau, const Batch& batch);
// Q, or else P's adjoint, of a matrix that had `k` columns or rows. It gives `tau` its length.
Job form_bidiagonal_factor(bool is_q, const Operand& a, i64 k, const Operand& tau, const Batch& batch);
Job form_tridiagonal_q(bool is_upper, const Operand& a, const Operand& tau, const Batch& batch);

// These multiply `c` by the product from one side. The reflectors are transposed or conjugated as it is to be.
Job apply_q(bool is_left, const Operand& a, const Operand& tau, const Operand& c, const Batch& batch);
Job apply_tridiagonal_q(bool is_left, bool is_upper, const Operand& a, const Operand& tau, const Operand& c,
                        const Batch& batch);

// The triangle T for which the product of the reflectors in `v` is 1 - V * T * adjoint(V).
Job form_block_reflector(bool is_forward, const Operand& v, const Operand& tau, const Operand& t);

}  // namespace wg::lapack
