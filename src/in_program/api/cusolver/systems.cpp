// The Cholesky, LU and symmetric factorisations, and their solves. A name with an x is the 64-bit form.
#include "in_program/api/cusolver/routine.h"
#include "in_program/lapack/cholesky.h"
#include "in_program/lapack/lu.h"

namespace wg::api::cusolver {
namespace {

using Handle = cusolverDnHandle_t;
using FillMode = cublasFillMode_t;

void check_triangle(const Routine& routine, FillMode uplo, i64 n, i64 lda) {
  routine.check({either(-1, "uplo", uplo), size(-2, "n", n), leading(-4, "lda", lda, n)});
}

// Most routines do without a null info, but this one's kernel writes there.
void factor_positive(const Routine& routine, FillMode uplo, i64 n, void* a, i64 lda, int* info) {
  check_triangle(routine, uplo, n, lda);
  routine.run(
      lapack::factor_cholesky(routine.hermitian("A", a, n, lda, uplo), {1, Operand::vector("info", kInt32, info, 1)}));
}

void potrf(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, void* /*work*/, int /*lwork*/, int* info) {
  factor_positive(Routine(handle, info), uplo, n, a, lda, info);
}

void xpotrf(Handle handle, cusolverDnParams_t /*params*/, FillMode uplo, i64 n, cudaDataType type, void* a, i64 lda,
            cudaDataType /*compute*/, void* /*work*/, size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/,
            int* info) {
  const Routine routine(handle, info, type);
  routine.check({types(0, type)});
  factor_positive(routine, uplo, n, a, lda, info);
}

// Here and in potrsBatched, the card's info for an argument is positive.
void potrf_batched(Handle handle, FillMode uplo, i64 n, const void* a, i64 lda, int* info, i64 batch) {
  const Routine routine(handle, info);
  routine.check(
      {within(kNoInfo, "batchSize", batch, 1), either(1, "uplo", uplo), size(2, "n", n), within(4, "lda", lda, n)});
  routine.run(
      lapack::factor_cholesky_to_the_end(routine.hermitian("A", a, n, lda, uplo).listed(), routine.batch(batch)));
}

void solve_positive(const Routine& routine, FillMode uplo, i64 n, i64 nrhs, const void* a, i64 lda, void* b, i64 ldb) {
  routine.check({either(-1, "uplo", uplo), size(-2, "n", n), size(-3, "nrhs", nrhs), leading(-7, "ldb", ldb, n),
                 leading(-5, "lda", lda, n)});
  if (n == 0 || nrhs == 0) return routine.write_info();
  routine.run(lapack::solve_cholesky(routine.triangle("A", a, n, lda, uplo), routine.matrix("B", b, n, nrhs, ldb),
                                     routine.batch()));
}

void potrs(Handle handle, FillMode uplo, i64 n, i64 nrhs, const void* a, i64 lda, void* b, i64 ldb, int* info) {
  solve_positive(Routine(handle, info), uplo, n, nrhs, a, lda, b, ldb);
}

void xpotrs(Handle handle, cusolverDnParams_t /*params*/, FillMode uplo, i64 n, i64 nrhs, cudaDataType type,
            const void* a, i64 lda, cudaDataType type_of_b, void* b, i64 ldb, int* info) {
  const Routine routine(handle, info, type);
  routine.check({types(kNoInfo, type, {type_of_b})});
  solve_positive(routine, uplo, n, nrhs, a, lda, b, ldb);
}

void potrs_batched(Handle handle, FillMode uplo, i64 n, i64 nrhs, const void* a, i64 lda, const void* b, i64 ldb,
                   int* info, i64 batch) {
  const Routine routine(handle, info);
  routine.check({either(1, "uplo", uplo), size(2, "n", n), within(3, "nrhs", nrhs, 1, 1), within(5, "lda", lda, n),
                 within(7, "ldb", ldb, n), within(9, "batchSize", batch, 1)});
  routine.write_info();
  if (n == 0) return;
  routine.run(lapack::solve_cholesky(routine.triangle("A", a, n, lda, uplo).listed(),
                                     routine.matrix("B", b, n, nrhs, ldb).listed(), {batch}));
}

void potri(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  check_triangle(routine, uplo, n, lda);
  if (n != 0) routine.run(lapack::invert_cholesky(routine.triangle("A", a, n, lda, uplo), routine.batch()));
}

void lauum(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, void* /*work*/, int /*lwork*/, int* info) {
  const Routine routine(handle, info);
  routine.check({size(0, "n", n)});
  check_triangle(routine, uplo, n, lda);
  routine.run(lapack::square_triangle(routine.triangle("A", a, n, lda, uplo), routine.batch()));
}

void xtrtri(Handle handle, FillMode uplo, cublasDiagType_t diag, i64 n, cudaDataType type, void* a, i64 lda,
            void* /*work*/, size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/, int* info) {
  require_valid(handle != nullptr, "the handle is null");
  const Routine routine(handle, info, type);
  routine.check({either(-1, "uplo", uplo), either(-2, "diag", diag), size(-3, "n", n), leading(-6, "lda", lda, n)});
  routine.check({types(0, type)}, CUSOLVER_STATUS_NOT_SUPPORTED);
  const blas::Triangle which{uplo == CUBLAS_FILL_MODE_UPPER, diag == CUBLAS_DIAG_UNIT};
  routine.run(lapack::invert_triangle(routine.matrix("A", a, n, n, lda).triangle(which), routine.batch()));
}

void factor_general(const Routine& routine, i64 m, i64 n, void* a, i64 lda, const std::optional<Operand>& pivots) {
  routine.check({size(-1, "m", m), size(-2, "n", n)});
  routine.check({leading(-4, "lda", lda, m)}, CUSOLVER_STATUS_SUCCESS);
  routine.run(lapack::factor_lu(routine.matrix("A", a, m, n, lda), pivots, routine.batch()));
}

void getrf(Handle handle, i64 m, i64 n, void* a, i64 lda, void* /*work*/, int* ipiv, int* info) {
  factor_general(Routine(handle, info), m, n, a, lda, pivots_at(ipiv, std::min(m, n)));
}

void xgetrf(Handle handle, cusolverDnParams_t /*params*/, i64 m, i64 n, cudaDataType type, void* a, i64 lda, i64* ipiv,
            cudaDataType /*compute*/, void* /*work*/, size_t /*bytes*/, void* /*host_work*/, size_t /*host_bytes*/,
            int* info) {
  const Routine routine(handle, info, type);
  routine.check({types(0, type)});
  factor_general(routine, m, n, a, lda, pivots_at(ipiv, std::min(m, n)));
}

void solve_factored(const Routine& routine, cublasOperation_t trans, i64 n, i64 nrhs, const void* a, i64 lda,
                    const std::optional<Operand>& pivots, void* b, i64 ldb) {
  check({within(kNoInfo, "trans", trans, CUBLAS_OP_N, CUBLAS_OP_C), size(kNoInfo, "n", n), size(kNoInfo, "nrhs", nrhs),
         leading(kNoInfo, "lda", lda, n), leading(kNoInfo, "ldb", ldb, n)});
  if (n == 0 || nrhs == 0) return;
  routine.run(lapack::solve_lu(applied(trans, routine.matrix("A", a, n, n, lda)), pivots,
                               routine.matrix("B", b, n, nrhs, ldb), routine.batch()));
}

void getrs(Handle handle, cublasOperation_t trans, i64 n, i64 nrhs, const void* a, i64 lda, const int* ipiv, void* b,
           i64 ldb, int* info) {
  solve_factored(Routine(handle, info), trans, n, nrhs, a, lda, pivots_at(ipiv, n), b, ldb);
}

void xgetrs(Handle handle, cusolverDnParams_t /*params*/, cublasOperation_t trans, i64 n, i64 nrhs, cudaDataType type,
            const void* a, i64 lda, const i64* ipiv, cudaDataType type_of_b, void* b, i64 ldb, int* info) {
  const Routine routine(handle, info, type);
  routine.check({types(kNoInfo, type, {type_of_b})});
  solve_factored(routine, trans, n, nrhs, a, lda, pivots_at(ipiv, n), b, ldb);
}

void laswp(Handle handle, i64 n, void* a, i64 lda, i64 k1, i64 k2, const int* ipiv, i64 incx) {
  const Routine routine(handle, nullptr);
  if (n <= 0 || k2 < k1) return;
  Operand pivots = Operand::vector("ipiv", kInt32, ipiv, k2 - k1 + 1, std::abs(incx));
  pivots.start = k1 - 1;
  routine.run(lapack::exchange_rows(routine.matrix("A", a, lda, n, lda), k1 - 1, pivots, incx < 0));
}

void sytrf(Handle handle, FillMode uplo, i64 n, void* a, i64 lda, int* ipiv, void* /*work*/, int lwork, int* info) {
  const Routine routine(handle, info);
  check_triangle(routine, uplo, n, lda);
  routine.check({within(-7, "lwork", lwork, 1)});
  if (n == 0) return;
  routine.refuse_capture();
  routine.run(lapack::factor_symmetric(routine.triangle("A", a, n, lda, uplo), pivots_at(ipiv, n), routine.batch()));
}

void xsytrs(Handle handle, FillMode uplo, i64 n, i64 nrhs, cudaDataType type, const void* a, i64 lda, const i64* ipiv,
            cudaDataType type_of_b, void* b, i64 ldb, void* /*work*/, size_t /*bytes*/, void* /*host_work*/,
            size_t /*host_bytes*/, int* info) {
  require_valid(handle != nullptr, "the handle is null");
  const Routine routine(handle, info, type);
  routine.check({rule(kNoInfo, type == type_of_b, "A and B differ in type"), types(0, type)},
                CUSOLVER_STATUS_MATRIX_TYPE_NOT_SUPPORTED);
  routine.check({either(-1, "uplo", uplo), size(-2, "n", n), size(-3, "nrhs", nrhs), leading(-6, "lda", lda, n),
                 leading(-10, "ldb", ldb, n)});
  if (n == 0 || nrhs == 0) return routine.write_info();
  routine.refuse_capture();
  routine.run(lapack::solve_symmetric(routine.triangle("A", a, n, lda, uplo), pivots_at(ipiv, n),
                                      routine.matrix("B", b, n, nrhs, ldb), routine.batch()));
}

}  // namespace

WG_FOUR_TYPES(WG_SIZED, potrf, potrf, potrf, kFill);
WG_FOUR_TYPES(WG_LIBRARY, potrfBatched, potrfBatched, potrf_batched);
WG_FOUR_TYPES(WG_LIBRARY, potrs, potrs, potrs);
WG_FOUR_TYPES(WG_LIBRARY, potrsBatched, potrsBatched, potrs_batched);
WG_FOUR_TYPES(WG_SIZED, potri, potri, potri, kNothing);
WG_FOUR_TYPES(WG_SIZED, lauum, lauum, lauum, kNothing);
WG_FOUR_TYPES(WG_SIZED, getrf, getrf, getrf, kHandle);
WG_FOUR_TYPES(WG_LIBRARY, getrs, getrs, getrs);
WG_FOUR_TYPES(WG_LIBRARY, laswp, laswp, laswp);
WG_FOUR_TYPES(WG_SIZED, sytrf, sytrf, sytrf, kHandle);

WG_SIZED(cusolverDnXpotrf, xpotrf, kFill);
WG_LIBRARY(cusolverDnXpotrs, xpotrs);
WG_SIZED(cusolverDnXtrtri, xtrtri, kNothing);
WG_SIZED(cusolverDnXgetrf, xgetrf, kHandle);
WG_LIBRARY(cusolverDnXgetrs, xgetrs);
WG_SIZED(cusolverDnXsytrs, xsytrs, kNothing);

}  // namespace wg::api::cusolver
