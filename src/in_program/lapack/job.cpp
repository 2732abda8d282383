#include "in_program/lapack/job.h"

#include <cmath>
#include <numeric>

#include "machine/sm/fault.h"
#include "support/text.h"

namespace wg::lapack {
namespace {

bool any_part(const Matrix& a, auto holds) {
  for (i64 column = 0; column < a.columns(); ++column) {
    for (i64 row = 0; row < a.rows(); ++row) {
      if (const Complex element = a.at(row, column); holds(element.real()) || holds(element.imag())) return true;
    }
  }
  return false;
}

}  // namespace

Job for_each_member(const Batch& batch, const Operand& read, const Operand& written, double depth,
                    std::function<i64(const Member&)> run) {
  const auto run_and_tell = [info = batch.info, run = std::move(run)](const Member& member, i64 /*part*/) {
    const i64 outcome = run(member);
    if (info) member.store_scalar(*info, static_cast<double>(outcome));
  };
  return {batch.count, 1, run_and_tell, written.stored_elements() * depth, blas::bytes_of({&read, &written}),
          read.type};
}

char trans_of(const Operand& a) { return !a.is_transposed ? 'N' : a.is_conjugated && a.type.is_complex ? 'C' : 'T'; }

Operand as_stored(const Operand& a) { return a.is_transposed ? a.transposed(a.is_conjugated) : a; }

Operand whole_of(Operand triangle) {
  triangle.below = triangle.above = Operand::kAll;
  triangle.has_real_diagonal = false;
  return triangle;
}

Matrix identity(i64 order, bool is_complex) {
  const Matrix made(order, order, is_complex);
  for (i64 i = 0; i < order; ++i) made.set(i, i, 1);
  return made;
}

Matrix adjoint(const Matrix& a) { return a.transposed().copy(true); }

Matrix padded(const Matrix& a, i64 rows, i64 columns) {
  const Matrix made(rows, columns, a.is_complex());
  made.block({0, 0, a.rows(), a.columns()}).update([&](i64 row, i64 column, Complex /*zero*/) {
    return a.at(row, column);
  });
  return made;
}

i64 first_zero_on_diagonal(const Matrix& a) {
  for (i64 i = 0; i < std::min(a.rows(), a.columns()); ++i) {
    if (a.at(i, i) == 0.0) return i + 1;
  }
  return 0;
}

bool has_nan(const Matrix& a) {
  return any_part(a, [](double part) { return std::isnan(part); });
}

bool is_finite(const Matrix& a) {
  return !any_part(a, [](double part) { return !std::isfinite(part); });
}

void fill_with_nan(const Matrix& a) {
  a.update([](i64 /*row*/, i64 /*column*/, Complex /*element*/) { return Complex(NAN, NAN); });
}

Pivots load_pivots(const Member& member, const Operand& stored, bool may_be_negated) {
  const Matrix values = member.load(stored);
  Pivots pivots;
  for (i64 i = 0; i < values.rows(); ++i) {
    const double pivot = *values.data(i), row = may_be_negated ? std::abs(pivot) : pivot;
    if (row < 1 || row > static_cast<double>(values.rows())) {
      throw sm::Fault(sm::Fault::Kind::kIllegalAddress,
                      text("pivot {} names row {:.0f} of a matrix with rows 1 to {}", i + 1, row, values.rows()));
    }
    pivots.push_back(static_cast<int>(pivot));
  }
  return pivots;
}

void store_pivots(const Member& member, const Operand& stored, const Pivots& pivots) {
  const Matrix values(std::ssize(pivots), 1, false);
  std::ranges::copy(pivots, values.data());
  member.store(stored, values);
}

Pivots unpivoted(i64 count) {
  Pivots pivots(static_cast<size_t>(count));
  std::iota(pivots.begin(), pivots.end(), 1);
  return pivots;
}

}  // namespace wg::lapack
