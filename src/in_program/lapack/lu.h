// The LU factorisation, and Bunch and Kaufman's of a symmetric matrix. Without `pivots`, no rows are exchanged.
#pragma once

#include "in_program/lapack/job.h"

namespace wg::lapack {

// `info` gets the position of the first zero on U's diagonal, or 0.
Job factor_lu(const Operand& a, const std::optional<Operand>& pivots, const Batch& batch);
// b = inverse(a) * b, where `lu` is transposed or conjugated as `a` is to be.
Job solve_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& b, const Batch& batch);
Job invert_lu(const Operand& lu, const std::optional<Operand>& pivots, const Operand& inverse, const Batch& batch);
Job invert(const Operand& a, const Operand& inverse, const Batch& batch);
// x = inverse(a) * b. Only if `a` is singular, which sets `is_singular`, does it get its factors.
Job solve_system(const Operand& a, const std::optional<Operand>& pivots, const Operand& b, const Operand& x,
                 const Operand& is_singular, const Batch& batch);

// Exchanges each row from `first` on with the one that its pivot names, or the same in the reverse order.
Job exchange_rows(const Operand& a, i64 first, const Operand& pivots, bool is_reversed);

// `a` is one triangle of a symmetric matrix, which is not Hermitian. Without pivots, the other is overwritten too.
Job factor_symmetric(const Operand& a, const std::optional<Operand>& pivots, const Batch& batch);
Job solve_symmetric(const Operand& a, const std::optional<Operand>& pivots, const Operand& b, const Batch& batch);

}  // namespace wg::lapack
