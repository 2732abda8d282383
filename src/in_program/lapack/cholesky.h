// Cholesky's factorisation, and the inverse and square of a triangle. Each `a` is one triangle of a matrix.
#pragma once

#include "in_program/lapack/job.h"

namespace wg::lapack {

// Returns the order of the first minor that is not positive, or 0. The root of that pivot is left on the diagonal.
i64 decompose_cholesky(const Matrix& a, char uplo);

Job factor_cholesky(const Operand& a, const Batch& batch);
// As the card's batched kernel does it: that goes on past a bad pivot, takes NaN for a good one, and mirrors an upper
// factor into the lower triangle.
Job factor_cholesky_to_the_end(const Operand& a, const Batch& batch);
Job solve_cholesky(const Operand& a, const Operand& b, const Batch& batch);
Job invert_cholesky(const Operand& a, const Batch& batch);

// `info` gets the position of the first zero on the diagonal. A unit diagonal is not read, and gets its ones.
Job invert_triangle(const Operand& a, const Batch& batch);
// U * adjoint(U), or adjoint(L) * L.
Job square_triangle(const Operand& a, const Batch& batch);

}  // namespace wg::lapack
