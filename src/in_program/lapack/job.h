// What the jobs of this folder share. Each takes whole matrices, and stores its results as LAPACK does.
#pragma once

#include <optional>

#include "in_program/blas/job.h"

namespace wg::lapack {

using blas::Complex;
using blas::Job;
using blas::Matrix;
using blas::Member;
using blas::Operand;

// How many problems there are, and where each one's `info` goes if the program wants it.
struct Batch {
  i64 count = 1;
  std::optional<Operand> info;
};

// It takes `depth` multiply-adds for each element of `written`. `run` returns the info.
Job for_each_member(const Batch& batch, const Operand& read, const Operand& written, double depth,
                    std::function<i64(const Member&)> run);

inline double order_of(const Operand& a) { return static_cast<double>(std::min(a.rows(), a.columns())); }
inline bool is_upper(const Operand& triangle) { return triangle.below <= 0; }
// These give LAPACK's letters.
inline char uplo_of(const Operand& triangle) { return is_upper(triangle) ? 'U' : 'L'; }
char trans_of(const Operand& a);
Operand as_stored(const Operand& a);
Operand whole_of(Operand triangle);

Matrix identity(i64 order, bool is_complex);
Matrix adjoint(const Matrix& a);
// A copy of `a`, as the top left corner of a matrix of zeros.
Matrix padded(const Matrix& a, i64 rows, i64 columns);

// Counted from 1, or else 0.
i64 first_zero_on_diagonal(const Matrix& a);
bool has_nan(const Matrix& a);
// LAPACK's iterations are safe for no other matrices.
bool is_finite(const Matrix& a);
void fill_with_nan(const Matrix& a);

// LAPACK's row numbers, from 1.
using Pivots = std::vector<int>;
// Faults where one names no row. The pivots of a block of two are negated.
Pivots load_pivots(const Member& member, const Operand& stored, bool may_be_negated = false);
void store_pivots(const Member& member, const Operand& stored, const Pivots& pivots);
// Those that exchange no rows.
Pivots unpivoted(i64 count);

}  // namespace wg::lapack
