// Sparse systems, solved in the band that holds all their entries.
#pragma once

#include "in_program/lapack/job.h"

namespace wg::lapack {

// A is square, in compressed rows.
struct SparseSystem {
  Operand values, row_starts, columns;
  i64 base = 0;
  bool is_positive = false;  // Then only its lower triangle counts.
  Operand b, x;
  double tolerance = 0;
  Operand singularity;  // Gets the first column, from 0, whose pivot is within the tolerance, or else -1.
};
// Faults where an index lies outside the matrix.
Job solve_in_band(const SparseSystem& system);

}  // namespace wg::lapack
