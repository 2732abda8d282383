#include "in_program/blas/matrix.h"

#include <blis.h>

// The linker puts this in place of BLIS's own choice of kernels. With one set for every processor that has AVX2 and
// FMA, sums are taken in one order on all of them, and one that is newer than BLIS does not get the slowest.
extern "C" arch_t __wrap_bli_cpuid_query_id() {  // NOLINT(bugprone-reserved-identifier)
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? BLIS_ARCH_HASWELL : BLIS_ARCH_GENERIC;
}

namespace wg::blas {
namespace {

size_t count_of(i64 rows, i64 columns, i64 parts) {
  const i128 count = i128{rows} * columns;
  if (count > i128{1} << 40) throw std::bad_alloc();
  return static_cast<size_t>(count * parts);
}

obj_t object_of(const Matrix& matrix) {
  obj_t object;
  bli_obj_create_without_buffer(matrix.is_complex() ? BLIS_DCOMPLEX : BLIS_DOUBLE, matrix.rows(), matrix.columns(),
                                &object);
  bli_obj_attach_buffer(matrix.data(), matrix.row_step(), matrix.column_step(), 1, &object);
  return object;
}

}  // namespace

Matrix::Matrix(i64 rows, i64 columns, bool is_complex)
    : elements_(new double[count_of(rows, columns, is_complex ? 2 : 1)]()),
      first_(elements_.get()),
      rows_(rows),
      columns_(columns),
      column_step_(rows),
      parts_(is_complex ? 2 : 1) {}

Matrix Matrix::block(const Tile& tile) const {
  Matrix part = *this;
  if (tile.rows != 0 && tile.columns != 0) part.first_ = data(tile.row, tile.column);
  part.rows_ = tile.rows;
  part.columns_ = tile.columns;
  return part;
}

Matrix Matrix::transposed() const {
  Matrix turned = *this;
  std::swap(turned.rows_, turned.columns_);
  std::swap(turned.row_step_, turned.column_step_);
  return turned;
}

Matrix Matrix::copy(bool conjugates) const {
  const Matrix made(rows_, columns_, is_complex());
  made.update(
      [&](i64 row, i64 column, Complex /*zero*/) { return conjugates ? std::conj(at(row, column)) : at(row, column); });
  return made;
}

void Matrix::scale(Complex factor) const {
  if (factor != 1.0) update([&](i64 /*row*/, i64 /*column*/, Complex element) { return times(factor, element); });
}

void Matrix::swap_rows(i64 first, i64 second) const {
  for (i64 column = 0; column < columns_ && first != second; ++column)
    std::swap_ranges(data(first, column), data(first, column) + parts_, data(second, column));
}

void multiply_add(Complex factor, const Matrix& a, const Matrix& b, const Matrix& sum) {
  if (sum.rows() == 0 || sum.columns() == 0 || a.columns() == 0) return;
  const Matrix alpha(1, 1, sum.is_complex());
  alpha.set(0, 0, factor);
  obj_t scale = object_of(alpha), left = object_of(a), right = object_of(b), result = object_of(sum);
  bli_gemm(&scale, &left, &right, &BLIS_ONE, &result);
}

void solve(const Matrix& a, Triangle triangle, const Matrix& b) {
  if (b.rows() == 0 || b.columns() == 0) return;
  obj_t left = object_of(a), right = object_of(b);
  bli_obj_set_struc(BLIS_TRIANGULAR, &left);
  bli_obj_set_uplo(triangle.is_upper ? BLIS_UPPER : BLIS_LOWER, &left);
  bli_obj_set_diag(triangle.has_unit_diagonal ? BLIS_UNIT_DIAG : BLIS_NONUNIT_DIAG, &left);
  bli_trsm(BLIS_LEFT, &BLIS_ONE, &left, &right);
}

}  // namespace wg::blas
