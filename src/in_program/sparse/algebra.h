// What Eigen computes, in real or complex FP64. Entries are in order of row, and their indices within the other
// operand.
#pragma once

#include "in_program/sparse/entries.h"

namespace wg::sparse {

// Rows of a * b, from `first_row` on. Those are the rows that `a` has.
Matrix multiply(std::span<const Entry> a, i64 first_row, i64 rows, const Matrix& b);

// In order of position. It has an entry wherever two entries meet, even if the sum is zero.
Entries multiply(const Entries& a, const Entries& b, i64 rows, i64 depth, i64 columns, bool is_complex);

// The sum of the products of two rows' elements.
Complex dot_rows(const Matrix& a, i64 row_of_a, const Matrix& b, i64 row_of_b);

// b = inverse(triangle) * b. The triangle is summed, and has all of its diagonal.
void solve(const Entries& triangle, bool is_upper, const Matrix& b);

}  // namespace wg::sparse
