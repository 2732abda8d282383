// A dense matrix of real or complex FP64 in the host's memory, and the two things that the host's BLAS does to one.
#pragma once

#include <memory>

#include "in_program/blas/number.h"

namespace wg::blas {

// `rows` by `columns` elements, from (row, column) on.
struct Tile {
  i64 row = 0, column = 0, rows = 0, columns = 0;

  Tile transposed() const { return {column, row, columns, rows}; }
};

// Copies, blocks and transposes share their elements.
class Matrix {
 public:
  // Of zeros, a column after another. Throws std::bad_alloc.
  Matrix(i64 rows, i64 columns, bool is_complex);

  i64 rows() const { return rows_; }
  i64 columns() const { return columns_; }
  bool is_complex() const { return parts_ == 2; }
  // In elements.
  i64 row_step() const { return row_step_; }
  i64 column_step() const { return column_step_; }

  double* data(i64 row = 0, i64 column = 0) const {
    return first_ + (row * row_step_ + column * column_step_) * parts_;
  }
  Complex at(i64 row, i64 column) const {
    const double* element = data(row, column);
    return {element[0], is_complex() ? element[1] : 0};
  }
  void set(i64 row, i64 column, Complex value) const {
    double* element = data(row, column);
    element[0] = value.real();
    if (is_complex()) element[1] = value.imag();
  }
  // Gives each element the value of `change(row, column, element)`.
  void update(auto change) const {
    for (i64 column = 0; column < columns_; ++column) {
      for (i64 row = 0; row < rows_; ++row) set(row, column, change(row, column, at(row, column)));
    }
  }

  Matrix block(const Tile& tile) const;
  Matrix transposed() const;
  // With elements of its own, a column after another.
  Matrix copy(bool conjugates = false) const;
  void scale(Complex factor) const;
  void swap_rows(i64 first, i64 second) const;

 private:
  std::shared_ptr<double[]> elements_;  // NOLINT(modernize-avoid-c-arrays)
  double* first_;
  i64 rows_, columns_, row_step_ = 1, column_step_, parts_;
};

// sum += factor * a * b. All three are real, or all complex.
void multiply_add(Complex factor, const Matrix& a, const Matrix& b, const Matrix& sum);

struct Triangle {
  bool is_upper = false, has_unit_diagonal = false;
};
// b = inverse(a) * b, where only a triangle of `a` counts.
void solve(const Matrix& a, Triangle triangle, const Matrix& b);

}  // namespace wg::blas
