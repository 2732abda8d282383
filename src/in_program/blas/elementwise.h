// Routines that visit each element once: sums of two matrices, copies, rotations and reductions.
#pragma once

#include <optional>

#include "in_program/blas/job.h"

namespace wg::blas {

// A factor of zero leaves the operand unread.
struct Scaled {
  Operand factor, operand;
};

Job add(const std::vector<Scaled>& terms, const Operand& sum, i64 batch = 1);
// In place. Even a factor of zero multiplies, so a NaN stays.
Job scale(const Operand& factor, const Operand& x);
// result = diagonal(x) * a.
Job scale_rows(const Operand& x, const Operand& a, const Operand& result);

// These keep every bit.
Job copy(const Operand& x, const Operand& y);
Job exchange(const Operand& x, const Operand& y);

Job rotate(const Operand& x, const Operand& y, const Operand& cosine, const Operand& sine);
// By a modified Givens matrix: a flag, and the four elements that it may ask for.
Job rotate_modified(const Operand& x, const Operand& y, const Operand& parameters);
// The rotation that takes (a, b) to (r, 0). It leaves r in a and, if they are real, LINPACK's z in b.
Job find_rotation(const Operand& a, const Operand& b, const Operand& cosine, const Operand& sine);

// Positions count from 1, and are those of the first of equals. An empty vector gives 0.
enum class Reduction : u8 { kNorm, kSumOfSizes, kPositionOfLargest, kPositionOfSmallest };
Job reduce(Reduction reduction, const Operand& x, const Operand& result);

}  // namespace wg::blas
