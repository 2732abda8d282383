#include "in_program/lapack/reflectors.h"

#include "in_program/lapack/call.h"

namespace wg::lapack {
namespace {

// What lies `distance` or more above the diagonal, or below it.
Operand beyond_diagonal(Operand a, bool is_above, i64 distance) {
  (is_above ? a.below : a.above) = -distance;
  return a;
}

Matrix room_for(const Operand& vector) { return {vector.rows(), 1, vector.type.is_complex}; }

Operand first_of(Operand vector, i64 length) {
  vector.stored_columns = length;
  return vector;
}

// Returns the position of the first zero on R's diagonal. If there is none, the solution starts `b`.
i64 decompose_and_fit(const Matrix& a, const Matrix& b) {
  const i64 m = a.rows(), n = a.columns();
  const Matrix tau(n, 1, a.is_complex());
  call(LAPACKE_dgeqrf, LAPACKE_zgeqrf, m, n, a, Elements(tau));
  call(LAPACKE_dormqr, LAPACKE_zunmqr, 'L', a.is_complex() ? 'C' : 'T', m, b.columns(), n, a, Elements(tau), b);
  return call(LAPACKE_dtrtrs, LAPACKE_ztrtrs, 'U', 'N', 'N', n, b.columns(), a, b);
}

double depth_of_fit(const Operand& a, const Operand& b) { return order_of(a) + 2 * static_cast<double>(b.columns()); }

}  // namespace

Job factor_qr(const Operand& a, const Operand& tau, const Batch& batch) {
  return for_each_member(batch, a, a, order_of(a), [=](const Member& member) {
    const Matrix qr = member.load(a), scales = room_for(tau);
    call(LAPACKE_dgeqrf, LAPACKE_zgeqrf, a.rows(), a.columns(), qr, Elements(scales));
    member.store(tau, scales);
    member.store(a, qr);
    return 0;
  });
}

Job solve_least_squares(const Operand& a, const Operand& b, const Batch& batch) {
  return for_each_member(batch, b, a, depth_of_fit(a, b), [=](const Member& member) {
    const Matrix qr = member.load(a), x = member.load(b);
    const i64 info = decompose_and_fit(qr, x);
    member.store(a, qr);
    member.store(b, x);
    return info;
  });
}

Job fit(const Operand& a, const Operand& b, const Operand& x, const Operand& is_deficient, i64 info_if_deficient,
        const Batch& batch) {
  return for_each_member(batch, b, a, depth_of_fit(a, b), [=](const Member& member) -> i64 {
    const Matrix qr = member.load(a), solution = member.load(b);
    const i64 first_zero = decompose_and_fit(qr, solution);
    member.store(x, solution.block(x.whole()));
    if (first_zero == 0) return 0;
    member.store(a, qr);
    member.store_scalar(is_deficient, 1);
    return info_if_deficient;
  });
}

Job reduce_to_bidiagonal(const Operand& a, const Diagonals& result, const Operand& tau_q, const Operand& tau_p,
                         const Batch& batch) {
  return for_each_member(batch, a, a, 2 * order_of(a), [=](const Member& member) {
    const Matrix values = member.load(a), d = room_for(result.main), e = room_for(result.beside);
    const Matrix q = room_for(tau_q), p = room_for(tau_p);
    call(LAPACKE_dgebrd, LAPACKE_zgebrd, a.rows(), a.columns(), values, d.data(), e.data(), Elements(q), Elements(p));
    member.store(a, values);
    member.store(result.main, d);
    member.store(result.beside, e);
    member.store(tau_q, q);
    member.store(tau_p, p);
    return 0;
  });
}

Job reduce_to_tridiagonal(const Operand& a, const Diagonals& result, const Operand& tau, const Batch& batch) {
  return for_each_member(batch, a, a, 4 * order_of(a) / 3, [=](const Member& member) {
    const Matrix values = member.load(a), d = room_for(result.main), e = room_for(result.beside);
    const Matrix scales = room_for(tau);
    call(LAPACKE_dsytrd, LAPACKE_zhetrd, uplo_of(a), a.rows(), values, d.data(), e.data(), Elements(scales));
    member.store(a, values);
    member.store(result.main, d);
    member.store(result.beside, e);
    member.store(tau, scales);
    return 0;
  });
}

Job form_q(const Operand& a, const Operand& tau, const Batch& batch) {
  return for_each_member(batch, a, a, static_cast<double>(tau.rows()), [=](const Member& member) {
    const Matrix reflectors = member.load(beyond_diagonal(a, false, 1), {0, 0, a.rows(), tau.rows()});
    const Matrix q = padded(reflectors, a.rows(), a.columns()), scales = member.load(tau);
    call(LAPACKE_dorgqr, LAPACKE_zungqr, a.rows(), a.columns(), tau.rows(), q, Elements(scales));
    member.store(a, q);
    return 0;
  });
}

Job form_bidiagonal_factor(bool is_q, const Operand& a, i64 k, const Operand& tau, const Batch& batch) {
  const i64 m = a.rows(), n = a.columns(), order = is_q ? m : n;
  const bool is_shifted = is_q ? m < k : n <= k;
  const i64 count = is_shifted ? order - 1 : k;
  return for_each_member(batch, a, a, static_cast<double>(count), [=](const Member& member) {
    const Matrix reflectors =
        member.load(beyond_diagonal(a, !is_q, is_shifted ? 2 : 1), {0, 0, is_q ? m : count, is_q ? count : n});
    const Matrix factor = padded(reflectors, m, n), scales = member.load(first_of(tau, count));
    call(LAPACKE_dorgbr, LAPACKE_zungbr, is_q ? 'Q' : 'P', m, n, k, factor, Elements(scales));
    member.store(a, factor);
    return 0;
  });
}

Job form_tridiagonal_q(bool is_upper, const Operand& a, const Operand& tau, const Batch& batch) {
  return for_each_member(batch, a, a, order_of(a), [=](const Member& member) {
    const Matrix q = member.load(beyond_diagonal(a, is_upper, 2)), scales = member.load(tau);
    call(LAPACKE_dorgtr, LAPACKE_zungtr, is_upper ? 'U' : 'L', a.rows(), q, Elements(scales));
    member.store(a, q);
    return 0;
  });
}

Job apply_q(bool is_left, const Operand& a, const Operand& tau, const Operand& c, const Batch& batch) {
  return for_each_member(batch, a, c, 2 * order_of(a), [=](const Member& member) {
    const Matrix reflectors = member.load(beyond_diagonal(as_stored(a), false, 1));
    const Matrix scales = member.load(tau), product = member.load(c);
    call(LAPACKE_dormqr, LAPACKE_zunmqr, is_left ? 'L' : 'R', trans_of(a), c.rows(), c.columns(), tau.rows(),
         reflectors, Elements(scales), product);
    member.store(c, product);
    return 0;
  });
}

Job apply_tridiagonal_q(bool is_left, bool is_upper, const Operand& a, const Operand& tau, const Operand& c,
                        const Batch& batch) {
  return for_each_member(batch, a, c, order_of(a), [=](const Member& member) {
    const Matrix reflectors = member.load(beyond_diagonal(as_stored(a), is_upper, 2));
    const Matrix scales = member.load(tau), product = member.load(c);
    call(LAPACKE_dormtr, LAPACKE_zunmtr, is_left ? 'L' : 'R', is_upper ? 'U' : 'L', trans_of(a), c.rows(), c.columns(),
         reflectors, Elements(scales), product);
    member.store(c, product);
    return 0;
  });
}

Job form_block_reflector(bool is_forward, const Operand& v, const Operand& tau, const Operand& t) {
  return for_each_member({}, v, t, static_cast<double>(v.rows()) / 2, [=](const Member& member) {
    const i64 n = v.rows(), k = v.columns();
    const Matrix reflectors =
        member.load(is_forward ? beyond_diagonal(v, false, 1) : beyond_diagonal(v, true, k - n + 1));
    const Matrix scales = member.load(tau), triangle(k, k, t.type.is_complex);
    call(LAPACKE_dlarft, LAPACKE_zlarft, is_forward ? 'F' : 'B', 'C', n, k, reflectors, Elements(scales), triangle);
    member.store(t, triangle);
    return 0;
  });
}

}  // namespace wg::lapack
