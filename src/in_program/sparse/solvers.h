// Triangular solves, incomplete factors, and banded systems.
#pragma once

#include <atomic>

#include "in_program/sparse/stored.h"

namespace wg::sparse {

// A triangle of a square matrix, as it is stored. The entries outside it, and a unit diagonal, are not read.
struct Triangular {
  Stored matrix;
  blas::Triangle triangle;
};

// An analysis keeps the triangle with its values, and a solve sees no later change to them but by an update.
// The card keeps them in the workspace, so the first writes `workspace` and the second reads it.
Job keep_triangle(const Triangular& a, const KeptEntries& kept, const Operand& workspace);
Job update_values(const Triangular& a, const KeptEntries& kept);
Job update_diagonal(const Operand& diagonal, const KeptEntries& kept);
// x = alpha * inverse(a) * b.
Job solve_kept(const Operand& alpha, const Triangular& a, const KeptEntries& kept, const Operand& workspace,
               const Operand& b, const Operand& x);

// The first row of blocks whose pivot is missing or zero, counted from the matrix's base.
constexpr i64 kNoZeroPivot = -1;
using ZeroPivot = std::shared_ptr<std::atomic<i64>>;

Job find_missing_pivot(const Triangular& a, const ZeroPivot& zero_pivot);
Job solve(const Operand& alpha, const Triangular& a, const Operand& b, const Operand& x, const ZeroPivot& zero_pivot);

// A pivot no larger than the tolerance is replaced by the value.
struct Boost {
  Operand tolerance, value;
};

// In place, with no fill. Cholesky's reads and writes the lower triangle.
Job incomplete_lu(const Stored& a, const std::optional<Boost>& boost, const ZeroPivot& zero_pivot);
Job incomplete_cholesky(const Stored& a, const ZeroPivot& zero_pivot);

// x = inverse(a) * x. The diagonals go from the lowest to the highest, and each has an element for every row.
Job banded_solve(const std::vector<Operand>& diagonals, const Operand& x);

}  // namespace wg::sparse
