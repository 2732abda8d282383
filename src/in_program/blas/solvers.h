// Triangular systems.
#pragma once

#include "in_program/blas/job.h"

namespace wg::blas {

// b = alpha * inverse(a) * b, for a triangular `a`. An alpha of zero leaves both unread.
Job solve_triangular(const Operand& alpha, const Operand& a, const Operand& b, i64 batch);

}  // namespace wg::blas
