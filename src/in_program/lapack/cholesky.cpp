#include "in_program/lapack/cholesky.h"

#include "in_program/lapack/call.h"

namespace wg::lapack {
namespace {

Job in_place(const Operand& a, const Batch& batch, double share, std::function<i64(const Matrix&)> change) {
  return for_each_member(batch, a, a, order_of(a) * share, [a, change = std::move(change)](const Member& member) {
    const Matrix values = member.load(a);
    const i64 info = change(values);
    member.store(a.triangle({is_upper(a)}), values);
    return info;
  });
}

}  // namespace

i64 decompose_cholesky(const Matrix& a, char uplo) {
  const i64 info = call(LAPACKE_dpotrf, LAPACKE_zpotrf, uplo, a.rows(), a);
  if (info != 0) a.set(info - 1, info - 1, std::sqrt(a.at(info - 1, info - 1).real()));
  return info;
}

Job factor_cholesky(const Operand& a, const Batch& batch) {
  return in_place(a, batch, 1. / 3,
                  [uplo = uplo_of(a)](const Matrix& values) { return decompose_cholesky(values, uplo); });
}

Job factor_cholesky_to_the_end(const Operand& a, const Batch& batch) {
  Operand mirror = a;
  std::swap(mirror.below, mirror.above);
  return for_each_member(batch, a, a, order_of(a) / 3, [=](const Member& member) -> i64 {
    const Matrix values = member.load(a);
    const i64 info = call(LAPACKE_dpotrf, LAPACKE_zpotrf, uplo_of(a), a.rows(), values);
    const i64 bad = info - 1, rest = a.rows() - bad;
    const bool is_unnoticed = info != 0 && std::isnan(values.at(bad, bad).real());
    if (info != 0) fill_with_nan(values.block({bad, bad, rest, rest}));
    if (is_upper(a)) member.store(mirror, adjoint(values));
    member.store(a, values);
    return is_unnoticed ? 0 : info;
  });
}

Job solve_cholesky(const Operand& a, const Operand& b, const Batch& batch) {
  return for_each_member(batch, a, b, order_of(a), [=](const Member& member) {
    const Matrix factor = member.load(a), x = member.load(b);
    call(LAPACKE_dpotrs, LAPACKE_zpotrs, uplo_of(a), a.rows(), b.columns(), factor, x);
    member.store(b, x);
    return 0;
  });
}

// Where LAPACK returns early, the card divides by the zero.
Job invert_cholesky(const Operand& a, const Batch& batch) {
  return in_place(a, batch, 2. / 3, [uplo = uplo_of(a)](const Matrix& values) {
    if (call(LAPACKE_dpotri, LAPACKE_zpotri, uplo, values.rows(), values) != 0) fill_with_nan(values);
    return 0;
  });
}

Job invert_triangle(const Operand& a, const Batch& batch) {
  return in_place(a, batch, 1. / 3, [uplo = uplo_of(a)](const Matrix& values) {
    const i64 info = call(LAPACKE_dtrtri, LAPACKE_ztrtri, uplo, 'N', values.rows(), values);
    if (info != 0) fill_with_nan(values);
    return info;
  });
}

Job square_triangle(const Operand& a, const Batch& batch) {
  return in_place(a, batch, 1. / 3, [uplo = uplo_of(a)](const Matrix& values) {
    return call(LAPACKE_dlauum, LAPACKE_zlauum, uplo, values.rows(), values);
  });
}

}  // namespace wg::lapack
