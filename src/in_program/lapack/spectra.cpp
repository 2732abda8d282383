#include "in_program/lapack/spectra.h"

#include <span>

#include "in_program/lapack/call.h"
#include "in_program/lapack/cholesky.h"

namespace wg::lapack {
namespace {

// Up to this order, singular vectors come from the QR iteration, whose signs are most often the card's.
constexpr i64 kLargestIterated = 32;

i64 diverge(const Matrix& a, Divergence divergence, std::initializer_list<Matrix> results) {
  const i64 info = has_nan(a) ? divergence.for_nan : divergence.for_infinity;
  for (const Matrix& result : results) fill_with_nan(result);
  return info;
}

Matrix product(const Matrix& a, const Matrix& b) {
  const Matrix made(a.rows(), b.columns(), a.is_complex());
  blas::multiply_add(1, a, b, made);
  return made;
}

// From the vectors of the standard problem to those of the generalised one.
Matrix transformed_back(const Matrix& vectors, const Matrix& factor, const HermitianProblem& problem) {
  const Matrix upper = is_upper(problem.a) ? factor : adjoint(factor);
  if (problem.form == 3) return product(adjoint(upper), vectors);
  blas::solve(upper, {.is_upper = true}, vectors);
  return vectors;
}

// Returns how many there are.
i64 move_to_front(const Range& range, const Matrix& values, const Matrix& vectors) {
  const std::span all(values.data(), static_cast<size_t>(values.rows()));
  const auto count_up_to = [&](double bound) {
    return std::ranges::count_if(all, [&](double w) { return w <= bound; });
  };
  const i64 first = range.lowest ? count_up_to(*range.lowest) : range.first;
  const i64 end = range.highest ? count_up_to(*range.highest) : std::min(range.end, values.rows());
  const Matrix columns = vectors.transposed();
  for (i64 i = first; i < end; ++i) {
    values.swap_rows(i - first, i);
    columns.swap_rows(i - first, i);
  }
  return std::max<i64>(end - first, 0);
}

// Each vector's sign depends on how many sweeps it takes to converge, so this works in the card's precision.
// `parts` gets the real and imaginary parts of the values, as two columns.
template <class Real>
i64 find_eigenvalues(const Matrix& a, const Matrix& parts, const Matrix& vectors, char job, auto real_geev,
                     auto complex_geev) {
  const i64 n = a.rows(), width = a.is_complex() ? 2 : 1;
  std::vector<Real> elements(a.data(), a.data() + n * n * width), values(static_cast<size_t>(2 * n));
  std::vector<Real> right(static_cast<size_t>(vectors.rows() * vectors.columns() * width));
  const auto paired = [](std::vector<Real>& numbers) { return reinterpret_cast<std::complex<Real>*>(numbers.data()); };
  const i64 info = a.is_complex() ? call_one(complex_geev, 'N', job, n, paired(elements), n, paired(values), nullptr, 1,
                                             paired(right), vectors.rows())
                                  : call_one(real_geev, 'N', job, n, elements.data(), n, values.data(),
                                             values.data() + n, nullptr, 1, right.data(), vectors.rows());
  std::ranges::copy(elements, a.data());
  std::ranges::copy(right, vectors.data());
  parts.update([&](i64 row, i64 part, Complex /*zero*/) {
    return values[static_cast<size_t>(a.is_complex() ? 2 * row + part : part * n + row)];
  });
  return info;
}

// Where one element has most of a column of `rotated`, makes it positive, and turns that column of `others` with it.
void turn_towards_identity(const Matrix& rotated, const Matrix& others) {
  for (i64 column = 0; column < rotated.columns(); ++column) {
    for (i64 row = 0; row < rotated.rows(); ++row) {
      const Complex element = rotated.at(row, column);
      if (!(std::norm(element) > 0.5)) continue;
      const Complex turn = std::conj(element) / std::abs(element);
      rotated.block({0, column, rotated.rows(), 1}).scale(turn);
      others.block({0, column, others.rows(), 1}).scale(turn);
    }
  }
}

i64 find_singular_values(const Matrix& a, char job, const Matrix& values, const Matrix& u, const Matrix& v_adjoint) {
  const i64 m = a.rows(), n = a.columns();
  if (values.rows() > kLargestIterated)
    return call(LAPACKE_dgesdd, LAPACKE_zgesdd, job, m, n, a, values.data(), u, v_adjoint);
  const Matrix unconverged(values.rows(), 1, false);
  return call(LAPACKE_dgesvd, LAPACKE_zgesvd, job, job, m, n, a, values.data(), u, v_adjoint, unconverged.data());
}

// Counted from 1, or else 0.
i64 first_negligible(const Matrix& values, i64 count) {
  for (i64 i = 0; i < count; ++i) {
    if (*values.data(i) <= std::numeric_limits<double>::epsilon() * *values.data()) return i + 1;
  }
  return 0;
}

double residual_of(const Matrix& a, const Matrix& values, const Matrix& u, const Matrix& v, i64 rank) {
  const Matrix left = adjoint(u.block({0, 0, u.rows(), rank}));
  const Matrix difference = product(left, product(a, v.block({0, 0, v.rows(), rank})));
  for (i64 i = 0; i < rank; ++i) difference.set(i, i, difference.at(i, i) - values.at(i, 0));
  const lapack_int order = narrowed(rank);
  return a.is_complex() ? LAPACKE_zlange(LAPACK_COL_MAJOR, 'F', order, order, Elements(difference), order)
                        : LAPACKE_dlange(LAPACK_COL_MAJOR, 'F', order, order, Elements(difference), order);
}

}  // namespace

Job solve_hermitian(const HermitianProblem& problem, const Batch& batch) {
  const Operand& a = problem.a;
  return for_each_member(batch, a, a, order_of(a) * (problem.wants_vectors ? 5 : 1.5), [problem](const Member& member) {
    const i64 n = problem.a.rows();
    const char uplo = uplo_of(problem.a), job = problem.wants_vectors ? 'V' : 'N';
    Matrix vectors = member.load(problem.a);
    std::optional<Matrix> factor;
    if (problem.b) {
      factor = member.load(*problem.b);
      const i64 minor = decompose_cholesky(*factor, uplo);
      member.store(*problem.b, *factor);
      if (minor != 0) return problem.info_before_b + minor;
    }
    const Matrix given = factor ? vectors.copy() : vectors, values(n, 1, false);
    if (factor) call(LAPACKE_dsygst, LAPACKE_zhegst, problem.form, uplo, n, vectors, *factor);
    const i64 info = is_finite(vectors) ? call(LAPACKE_dsyevd, LAPACKE_zheevd, job, uplo, n, vectors, values.data())
                                        : diverge(given, problem.divergence, {vectors, values});
    if (problem.is_jacobis && problem.wants_vectors) turn_towards_identity(vectors, Matrix(0, n, false));
    if (factor && problem.wants_vectors) vectors = transformed_back(vectors, *factor, problem);
    if (problem.count_in_range)
      member.store_scalar(*problem.count_in_range, static_cast<double>(move_to_front(problem.range, values, vectors)));
    member.store(problem.values, values);
    if (problem.wants_vectors || !problem.keeps_a)
      member.store(problem.wants_vectors ? whole_of(problem.a) : problem.a, vectors);
    return info;
  });
}

Job solve_general(const GeneralProblem& problem, const Batch& batch) {
  const double depth = order_of(problem.a) * (problem.right_vectors ? 13 : 5);
  return for_each_member(batch, problem.a, problem.a, depth, [problem](const Member& member) -> i64 {
    const Matrix a = member.load(problem.a);
    if (has_nan(a)) {
      member.store_scalar(problem.has_nan, 1);
      return 0;
    }
    const i64 n = a.rows(), order = problem.right_vectors ? n : 1;
    const Matrix parts(n, 2, false), vectors(order, order, a.is_complex());
    const char job = problem.right_vectors ? 'V' : 'N';
    const i64 info = !is_finite(a) ? diverge(a, {}, {a, parts, vectors})
                     : problem.a.type.number == blas::Number::kFp32
                         ? find_eigenvalues<float>(a, parts, vectors, job, LAPACKE_sgeev, LAPACKE_cgeev)
                         : find_eigenvalues<double>(a, parts, vectors, job, LAPACKE_dgeev, LAPACKE_zgeev);
    const Matrix values(problem.values.rows(), 1, problem.values.type.is_complex);
    values.update([&](i64 i, i64 /*column*/, Complex /*zero*/) {
      return values.is_complex() ? Complex(*parts.data(i, 0), *parts.data(i, 1)) : parts.at(i % n, i / n);
    });
    member.store(problem.a, a);
    member.store(problem.values, values);
    if (problem.right_vectors) member.store(*problem.right_vectors, vectors);
    return info;
  });
}

Job solve_singular(const SingularProblem& problem, const Batch& batch) {
  const i64 m = problem.a.rows(), n = problem.a.columns(), order = std::min(m, n);
  const bool is_full =
      (problem.left && problem.left->columns() > order) || (problem.right && problem.right->columns() > order);
  const char job = is_full ? 'A' : problem.left || problem.right || problem.residual ? 'S' : 'N';
  const double depth = order_of(problem.a) * (job == 'N' ? 2 : 8);
  return for_each_member(batch, problem.a, problem.a, depth, [=](const Member& member) {
    const Matrix given = member.load(problem.a), a = problem.residual ? given.copy() : given;
    const i64 kept = job == 'N' ? 1 : order;
    const Matrix values(order, 1, false), u(m, is_full ? m : kept, a.is_complex());
    const Matrix v_adjoint(is_full ? n : kept, n, a.is_complex());
    const i64 info = is_finite(a) ? find_singular_values(a, job, values, u, v_adjoint)
                                  : diverge(a, problem.divergence, {a, values, u, v_adjoint});
    const Matrix v = adjoint(v_adjoint);
    if (problem.is_jacobis && job != 'N') turn_towards_identity(m < n ? u : v, m < n ? v : u);
    if (!problem.keeps_a) member.store(problem.a, a);
    member.store(problem.values, values.block(problem.values.whole()));
    if (problem.left) member.store(*problem.left, u.block(problem.left->whole()));
    if (const auto& right = problem.right)
      member.store(*right, (right->is_conjugated ? v.copy(true) : v).block(right->whole()));
    if (problem.residual)
      member.store_scalar(*problem.residual, residual_of(given, values, u, v, problem.values.rows()));
    return problem.tells_of_zeros && info == 0 ? first_negligible(values, problem.values.rows()) : info;
  });
}

}  // namespace wg::lapack
