#include "in_program/sparse/algebra.h"

#include <Eigen/SparseCore>

namespace wg::sparse {
namespace {

template <class Scalar>
struct Algebra {
  using Sparse = Eigen::SparseMatrix<Scalar, Eigen::RowMajor, i64>;
  using Steps = Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>;
  using Dense = Eigen::Map<Eigen::MatrixX<Scalar>, Eigen::Unaligned, Steps>;

  static Dense dense(const Matrix& matrix) {
    return {reinterpret_cast<Scalar*>(matrix.data()), matrix.rows(), matrix.columns(),
            Steps(matrix.column_step(), matrix.row_step())};
  }

  // Products take a row's entries in any order.
  static Sparse sparse(std::span<const Entry> entries, i64 first_row, i64 rows, i64 columns) {
    Sparse matrix(rows, columns);
    matrix.reserve(std::ssize(entries));
    auto next = entries.begin();
    for (i64 row = 0; row < rows; ++row) {
      matrix.startVec(row);
      for (; next != entries.end() && next->row == first_row + row; ++next)
        matrix.insertBackByOuterInnerUnordered(row, next->column) = load<Scalar>(&next->value);
    }
    matrix.finalize();
    return matrix;
  }

  static void multiply(std::span<const Entry> a, i64 first_row, const Matrix& b, const Matrix& product) {
    dense(product).noalias() += sparse(a, first_row, product.rows(), b.rows()) * dense(b);
  }

  static Entries multiply(const Entries& a, const Entries& b, i64 rows, i64 depth, i64 columns) {
    const Sparse product = sparse(a, 0, rows, depth) * sparse(b, 0, depth, columns);
    Entries entries;
    entries.reserve(static_cast<size_t>(product.nonZeros()));
    for (i64 row = 0; row < rows; ++row) {
      for (typename Sparse::InnerIterator each(product, row); each; ++each)
        entries.push_back({row, each.col(), std::ssize(entries), each.value()});
    }
    return entries;
  }

  static Complex dot_rows(const Matrix& a, i64 row_of_a, const Matrix& b, i64 row_of_b) {
    return dense(a).row(row_of_a).cwiseProduct(dense(b).row(row_of_b)).sum();
  }

  static void solve(const Entries& entries, bool is_upper, const Matrix& b) {
    const Sparse triangle = sparse(entries, 0, b.rows(), b.rows());
    Dense sides = dense(b);
    if (is_upper) {
      triangle.template triangularView<Eigen::Upper>().solveInPlace(sides);
    } else {
      triangle.template triangularView<Eigen::Lower>().solveInPlace(sides);
    }
  }
};

}  // namespace

Matrix multiply(std::span<const Entry> a, i64 first_row, i64 rows, const Matrix& b) {
  const Matrix product(rows, b.columns(), b.is_complex());
  if (b.is_complex()) {
    Algebra<Complex>::multiply(a, first_row, b, product);
  } else {
    Algebra<double>::multiply(a, first_row, b, product);
  }
  return product;
}

Entries multiply(const Entries& a, const Entries& b, i64 rows, i64 depth, i64 columns, bool is_complex) {
  if (a.empty() || b.empty()) return {};
  return is_complex ? Algebra<Complex>::multiply(a, b, rows, depth, columns)
                    : Algebra<double>::multiply(a, b, rows, depth, columns);
}

Complex dot_rows(const Matrix& a, i64 row_of_a, const Matrix& b, i64 row_of_b) {
  return (a.is_complex() ? Algebra<Complex>::dot_rows : Algebra<double>::dot_rows)(a, row_of_a, b, row_of_b);
}

void solve(const Entries& triangle, bool is_upper, const Matrix& b) {
  (b.is_complex() ? Algebra<Complex>::solve : Algebra<double>::solve)(triangle, is_upper, b);
}

}  // namespace wg::sparse
