// Eigenvalues and singular values, with their vectors.
#pragma once

#include "in_program/lapack/job.h"

namespace wg::lapack {

// The `info` for a matrix that is not finite. All its results are NaN.
struct Divergence {
  i64 for_nan = 0, for_infinity = for_nan;
};

// The eigenvalues above `lowest` and up to `highest`, among those from `first` to before `end` in rising order.
struct Range {
  i64 first = 0, end = Operand::kAll;
  std::optional<double> lowest, highest;
};

struct HermitianProblem {
  Operand a;  // One triangle. The whole matrix gets the vectors.
  Operand values;
  bool wants_vectors = false;
  bool keeps_a = false;  // Else it is destroyed even where no vectors are wanted.
  Divergence divergence;
  // Jacobi's rotations start from the identity, so an element that has most of a vector is positive.
  bool is_jacobis = false;

  // For A x = w B x, A B x = w x or B A x = w x, which are the forms 1 to 3. B gets its Cholesky factor.
  std::optional<Operand> b;
  int form = 1;
  i64 info_before_b = 0;  // Where B is not positive definite, this is added to the order of the minor.

  // Those in the range come first among the values and vectors.
  Range range;
  std::optional<Operand> count_in_range;
};
Job solve_hermitian(const HermitianProblem& problem, const Batch& batch);

struct GeneralProblem {
  Operand a;       // It is destroyed.
  Operand values;  // Complex, or else all the real parts and then all the imaginary.
  std::optional<Operand> right_vectors;
  Operand has_nan;  // If this is set, nothing else is written.
};
Job solve_general(const GeneralProblem& problem, const Batch& batch);

// The sizes of the results say how many of the values and vectors are wanted. They may lie over `a`.
struct SingularProblem {
  Operand a, values;
  std::optional<Operand> left, right;  // `right` is V, or its adjoint if it is conjugated.
  bool keeps_a = false;
  Divergence divergence;
  bool is_jacobis = false;          // As above, for the vectors on the shorter side.
  bool tells_of_zeros = false;      // Then `info` is the position of the first value that is as good as zero.
  std::optional<Operand> residual;  // Frobenius's norm of S - adjoint(U) * A * V.
};
Job solve_singular(const SingularProblem& problem, const Batch& batch);

}  // namespace wg::lapack
