// QR, the reductions to two and three diagonals, and the products of their reflectors.
#include "in_program/lapack/reflectors.h"

#include "in_program/api/cusolver/routine.h"

namespace wg::api::cusolver {
namespace {

using Handle = cusolverDnHandle_t;
using FillMode = cublasFillMode_t;
using Side = cublasSideMode_t;

void check_matrix(const Routine& routine, i64 m, i64 n, i64 lda) {
  routine.check({size(-1, "m", m), size(-2, "n", n), leading(-4, "lda", lda, m)});
}

Rule plain_or_adjoint(int info, cublasOperation_t trans) {
  if (called().type.is_complex)
    return rule(info, trans == CUBLAS_OP_N || trans == CUBLAS_OP_C, "trans is neither CUBLAS_OP_N nor _C");
  return rule(info, trans == CUBLAS_OP_N || trans == CUBLAS_OP_T, "trans is neither CUBLAS_OP_N nor _T");
}

void factor(const Routine& routine, i64 m, i64 n, void* a, i64 lda, void* tau) {
  check_matrix(routine, m, n, lda);
  if (m == 0 || n == 0) return routine.write_info();
  routine.run(lapack::factor_qr(routine.matrix("A", a, m, n, lda), routine.vector("tau", tau, std::min(m, n)),
                                routine.batch()));
}

void geqrf(Handle handle, i64 m, i64 n, void* a, i64 lda, void* tau, void* /*work*/, int /*lwork*/, int* info) {
  factor(Routine(handle, info), m, n, a, lda, tau);
}

void xgeqrf(Handle handle, cusolverDnParams_t /*params*/, i64 m, i64 n, cudaDataType type, void* a, i64 lda,
            cudaDataType type_of_tau, void* tau, cudaDataType compute, void* /*work*/, size_t /*bytes*/,
            void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  const Routine routine(handle, info, type);
  routine.check({types(0, type, {type_of_tau, compute})});
  factor(routine, m, n, a, lda, tau);
}

void orgqr(Handle handle, i64 m, i64 n, i64 k, void* a, i64 lda, const void* tau, void* /*work*/, int /*lwork*/,
           int* info) {
  const Routine routine(handle, info);
  routine.check({size(-1, "m", m), within(-2, "n", n, 0, m), within(-3, "k", k, 0, n), leading(-5, "lda", lda, m)});
  if (n == 0) return routine.write_info();
  routine.run(lapack::form_q(routine.matrix("A", a, m, n, lda), routine.vector("tau", tau, k), routine.batch()));
}

void ormqr(Handle handle, Side side, cublasOperation_t trans, i64 m, i64 n, i64 k, const void* a, i64 lda,
           const void* tau, void* c, i64 ldc, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  const bool is_left = side == CUBLAS_SIDE_LEFT;
  const i64 order = is_left ? m : n;
  routine.check({either(-1, "side", side), plain_or_adjoint(-2, trans), size(-3, "m", m), size(-4, "n", n),
                 within(-5, "k", k, 0, order), leading(-7, "lda", lda, order), leading(-10, "ldc", ldc, m)});
  if (m == 0 || n == 0 || k == 0) return routine.write_info();
  routine.run(lapack::apply_q(is_left, applied(trans, routine.matrix("A", a, order, k, lda)),
                              routine.vector("tau", tau, k), routine.matrix("C", c, m, n, ldc), routine.batch()));
}

void xlarft(Handle handle, cusolverDnParams_t /*params*/, cusolverDirectMode_t direct, cusolverStorevMode_t storev,
            i64 n, i64 k, cudaDataType type, const void* v, i64 ldv, cudaDataType type_of_tau, const void* tau,
            cudaDataType type_of_t, void* t, i64 ldt, cudaDataType compute, void* /*work*/, size_t /*bytes*/,
            void* /*host_work*/, size_t /*host_bytes*/) {
  const Routine routine(handle, nullptr, type);
  check({types(kNoInfo, type, {type_of_tau, type_of_t, compute}),
         rule(kNoInfo, storev == CUBLAS_STOREV_COLUMNWISE, "the reflectors must be columns"),
         within(kNoInfo, "n", n, k)});
  if (k <= 0) return;
  routine.run(lapack::form_block_reflector(direct == CUBLAS_DIRECT_FORWARD, routine.matrix("V", v, n, k, ldv),
                                           routine.vector("tau", tau, k), routine.matrix("T", t, k, k, ldt)));
}

void gebrd(Handle handle, i64 m, i64 n, void* a, i64 lda, void* d, void* e, void* tauq, void* taup, void* /*work*/,
           int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  check_matrix(routine, m, n, lda);
  routine.check({within(0, "n", n, 1, m)}, CUSOLVER_STATUS_NOT_SUPPORTED);
  routine.run(lapack::reduce_to_bidiagonal(
      routine.matrix("A", a, m, n, lda), {routine.reals("D", d, n), routine.reals("E", e, n - 1)},
      routine.vector("TAUQ", tauq, n), routine.vector("TAUP", taup, n), routine.batch()));
}

void orgbr(Handle handle, Side side, i64 m, i64 n, i64 k, void* a, i64 lda, const void* tau, void* /*work*/,
           int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  const bool is_q = side == CUBLAS_SIDE_LEFT;
  const i64 longer = is_q ? m : n, shorter = is_q ? n : m;
  routine.check({either(-1, "side", side), size(-2, "m", m), size(-3, "n", n),
                 within(-3, is_q ? "n" : "m", shorter, std::min(longer, k), longer), size(-4, "k", k),
                 leading(-6, "lda", lda, m)});
  if (m == 0 || n == 0) return routine.write_info();
  routine.run(lapack::form_bidiagonal_factor(is_q, routine.matrix("A", a, m, n, lda), k, routine.vector("tau", tau, k),
                                             routine.batch()));
}

void sytrd(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, void* d, void* e, void* tau, void* /*work*/,
           int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  routine.check({either(-1, "uplo", uplo), size(-2, "n", n), leading(-4, "lda", lda, n)});
  if (n == 0) return routine.write_info();
  routine.run(lapack::reduce_to_tridiagonal(routine.hermitian("A", a, n, lda, uplo),
                                            {routine.reals("d", d, n), routine.reals("e", e, n - 1)},
                                            routine.vector("tau", tau, n - 1), routine.batch()));
}

void orgtr(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, const void* tau, void* /*work*/, int /*lwork*/,
           int* info) {
  const Routine routine(handle, info);
  routine.check({either(-1, "uplo", uplo), size(-2, "n", n), leading(-4, "lda", lda, n)});
  if (n == 0) return routine.write_info();
  routine.refuse_capture();
  routine.run(lapack::form_tridiagonal_q(uplo == CUBLAS_FILL_MODE_UPPER, routine.matrix("A", a, n, n, lda),
                                         routine.vector("tau", tau, n - 1), routine.batch()));
}

void ormtr(Handle handle, Side side, FillMode uplo, cublasOperation_t trans, i64 m, i64 n, const void* a, i64 lda,
           const void* tau, void* c, i64 ldc, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  const bool is_left = side == CUBLAS_SIDE_LEFT;
  const i64 order = is_left ? m : n;
  routine.check({either(-1, "side", side), either(-2, "uplo", uplo), plain_or_adjoint(-3, trans), size(-4, "m", m),
                 size(-5, "n", n), leading(-7, "lda", lda, order), leading(-10, "ldc", ldc, m)});
  if (m == 0 || n == 0 || order == 1) return routine.write_info();
  routine.run(lapack::apply_tridiagonal_q(
      is_left, uplo == CUBLAS_FILL_MODE_UPPER, applied(trans, routine.matrix("A", a, order, order, lda)),
      routine.vector("tau", tau, order - 1), routine.matrix("C", c, m, n, ldc), routine.batch()));
}

}  // namespace

WG_FOUR_TYPES(WG_SIZED, geqrf, geqrf, geqrf, kHandle);
WG_FOUR_TYPES(WG_SIZED, orgqr, ungqr, orgqr, kHandle);
WG_FOUR_TYPES(WG_SIZED, ormqr, unmqr, ormqr, kNothing);
WG_FOUR_TYPES(WG_SIZED, gebrd, gebrd, gebrd, kHandle);
WG_FOUR_TYPES(WG_SIZED, orgbr, ungbr, orgbr, kHandle);
WG_FOUR_TYPES(WG_SIZED, sytrd, hetrd, sytrd, kHandle);
WG_FOUR_TYPES(WG_SIZED, orgtr, ungtr, orgtr, kHandle | kOrder);
WG_FOUR_TYPES(WG_SIZED, ormtr, unmtr, ormtr, kNothing);

WG_SIZED(cusolverDnXgeqrf, xgeqrf, kHandle | kTypes);
WG_SIZED(cusolverDnXlarft, xlarft, kHandle | kTypes);

}  // namespace wg::api::cusolver
