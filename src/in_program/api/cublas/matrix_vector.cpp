// Level 2. Each family has a body for the full, banded and packed forms of its matrix.
#include "in_program/api/cublas/routine.h"
#include "in_program/blas/elementwise.h"
#include "in_program/blas/product.h"
#include "in_program/blas/solvers.h"

namespace wg::api::cublas {
namespace {

using blas::Product;

Operand banded(const void* a, i64 m, i64 n, i64 below, i64 above, i64 lda) {
  check_sizes({m, n, below, above});
  require_valid(lda > i128{below} + above, "the leading dimension of A is less than the height of its band");
  return Operand::matrix("A", called().type, a, m, n, lda).band(below, above);
}

Operand half_band(cublasFillMode_t fill, const void* a, i64 n, i64 k, i64 lda) {
  return is_upper(fill) ? banded(a, n, n, 0, k, lda) : banded(a, n, n, k, 0, lda);
}

Operand packed(const void* ap, i64 n) { return matrix("AP", ap, n, n, std::max<i64>(n, 1)).packed(); }

Operand symmetric(cublasFillMode_t fill, const Operand& a) { return a.symmetric(is_upper(fill), called().conjugates); }

// y = alpha * A * x + beta * y. With no columns, even beta is not applied.
struct VectorProduct {
  VectorProduct(cublasHandle_t handle, const void* alpha, const Operand& a, const void* x, i64 incx, const void* beta,
                const void* y, i64 incy)
      : routine(handle),
        product{.a = a, .b = vector("x", x, a.columns(), incx), .d = vector("y", y, a.rows(), incy, called().output)} {
    product.alpha = routine.scalar("alpha", alpha);
    product.beta = routine.scalar("beta", beta);
  }
  void run(i64 batch = 1) {
    check_sizes({batch});
    product.batch = batch;
    product.c = product.d;
    if (product.a.columns() != 0) routine.run(blas::multiply(product));
  }

  Routine routine;
  Product product;
};

void gemv(cublasHandle_t handle, cublasOperation_t operation, i64 m, i64 n, const void* alpha, const void* a, i64 lda,
          const void* x, i64 incx, const void* beta, void* y, i64 incy) {
  VectorProduct product(handle, alpha, applied(operation, matrix("A", a, m, n, lda)), x, incx == 0 ? 1 : incx, beta, y,
                        incy);
  product.product.b.step = incx;  // Whatever the manual says, the library takes 0 here.
  product.run();
}
void gemv_listed(cublasHandle_t handle, cublasOperation_t operation, i64 m, i64 n, const void* alpha, const void* a,
                 i64 lda, const void* x, i64 incx, const void* beta, const void* y, i64 incy, i64 batch) {
  VectorProduct each(handle, alpha, applied(operation, matrix("A", a, m, n, lda)).listed(), x, incx, beta, y, incy);
  each.product.b.is_listed = each.product.d.is_listed = true;
  each.run(batch);
}
void gemv_strided(cublasHandle_t handle, cublasOperation_t operation, i64 m, i64 n, const void* alpha, const void* a,
                  i64 lda, i64 a_stride, const void* x, i64 incx, i64 x_stride, const void* beta, void* y, i64 incy,
                  i64 y_stride, i64 batch) {
  VectorProduct each(handle, alpha, applied(operation, matrix("A", a, m, n, lda)).strided(a_stride), x, incx, beta, y,
                     incy);
  each.product.b.batch_step = x_stride;
  each.product.d.batch_step = y_stride;
  each.run(batch);
}
void gbmv(cublasHandle_t handle, cublasOperation_t operation, i64 m, i64 n, i64 kl, i64 ku, const void* alpha,
          const void* a, i64 lda, const void* x, i64 incx, const void* beta, void* y, i64 incy) {
  VectorProduct(handle, alpha, applied(operation, banded(a, m, n, kl, ku, lda)), x, incx, beta, y, incy).run();
}
void symv(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* a, i64 lda, const void* x,
          i64 incx, const void* beta, void* y, i64 incy) {
  VectorProduct(handle, alpha, symmetric(fill, matrix("A", a, n, n, lda)), x, incx, beta, y, incy).run();
}
void sbmv(cublasHandle_t handle, cublasFillMode_t fill, i64 n, i64 k, const void* alpha, const void* a, i64 lda,
          const void* x, i64 incx, const void* beta, void* y, i64 incy) {
  VectorProduct(handle, alpha, symmetric(fill, half_band(fill, a, n, k, lda)), x, incx, beta, y, incy).run();
}
void spmv(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* ap, const void* x,
          i64 incx, const void* beta, void* y, i64 incy) {
  VectorProduct(handle, alpha, symmetric(fill, packed(ap, n)), x, incx, beta, y, incy).run();
}

blas::Job multiply_in_place(const Operand& a, const Operand& x) {
  return blas::multiply({.a = a,
                         .b = x,
                         .d = x,
                         .alpha = Operand::constant(1),
                         .beta = Operand::constant(0),
                         .overwrites = Product::Overwrites::kB});
}
blas::Job solve_in_place(const Operand& a, const Operand& x) {
  return blas::solve_triangular(Operand::constant(1), a, x, 1);
}

// x = A * x, or x = inverse(A) * x.
template <auto kJob>
struct Triangular {
  static void run(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
                  const Operand& a, void* x, i64 incx) {
    Routine(handle).run(
        kJob(applied(operation, a.triangle(triangle_of(fill, diagonal))), vector("x", x, a.rows(), incx)));
  }
  static void full(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
                   i64 n, const void* a, i64 lda, void* x, i64 incx) {
    run(handle, fill, operation, diagonal, matrix("A", a, n, n, lda), x, incx);
  }
  static void band(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, cublasDiagType_t diagonal,
                   i64 n, i64 k, const void* a, i64 lda, void* x, i64 incx) {
    run(handle, fill, operation, diagonal, half_band(fill, a, n, k, lda), x, incx);
  }
  static void dense(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation,
                    cublasDiagType_t diagonal, i64 n, const void* ap, void* x, i64 incx) {
    run(handle, fill, operation, diagonal, packed(ap, n), x, incx);
  }
};

// A += alpha * x * transpose(y), and with `both_ways` the same with the vectors changing places.
void add_outer_product(cublasHandle_t handle, const void* alpha, Type scalar, const Operand& x, const Operand& y,
                       const Operand& a, bool both_ways = false) {
  const Routine routine(handle);
  routine.run(blas::multiply({.a = x,
                              .b = y.transposed(called().conjugates),
                              .c = a,
                              .d = a,
                              .alpha = routine.scalar("alpha", alpha, scalar),
                              .beta = Operand::constant(1),
                              .adds_transpose = both_ways}));
}

void update_once(cublasHandle_t handle, cublasFillMode_t fill, const void* alpha, const void* x, i64 incx,
                 const Operand& a) {
  const Operand column = vector("x", x, a.rows(), incx);
  add_outer_product(handle, alpha, called().conjugates ? a.type.real() : a.type, column, column, updated_half(fill, a));
}
void update_twice(cublasHandle_t handle, cublasFillMode_t fill, const void* alpha, const void* x, i64 incx,
                  const void* y, i64 incy, const Operand& a) {
  add_outer_product(handle, alpha, a.type, vector("x", x, a.rows(), incx), vector("y", y, a.rows(), incy),
                    updated_half(fill, a), true);
}

void ger(cublasHandle_t handle, i64 m, i64 n, const void* alpha, const void* x, i64 incx, const void* y, i64 incy,
         void* a, i64 lda) {
  add_outer_product(handle, alpha, called().type, vector("x", x, m, incx), vector("y", y, n, incy),
                    matrix("A", a, m, n, lda));
}
void syr(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* x, i64 incx, void* a,
         i64 lda) {
  update_once(handle, fill, alpha, x, incx, matrix("A", a, n, n, lda));
}
void spr(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* x, i64 incx, void* ap) {
  update_once(handle, fill, alpha, x, incx, packed(ap, n));
}
void syr2(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* x, i64 incx,
          const void* y, i64 incy, void* a, i64 lda) {
  update_twice(handle, fill, alpha, x, incx, y, incy, matrix("A", a, n, n, lda));
}
void spr2(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* alpha, const void* x, i64 incx,
          const void* y, i64 incy, void* ap) {
  update_twice(handle, fill, alpha, x, incx, y, incy, packed(ap, n));
}

void copy_triangle(cublasHandle_t handle, cublasFillMode_t fill, const Operand& from, const Operand& to) {
  const blas::Triangle half{is_upper(fill)};
  Routine(handle).run(blas::add({{Operand::constant(1), from.triangle(half)}}, to.triangle(half)));
}
void tpttr(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* ap, void* a, i64 lda) {
  copy_triangle(handle, fill, packed(ap, n), matrix("A", a, n, n, lda));
}
void trttp(cublasHandle_t handle, cublasFillMode_t fill, i64 n, const void* a, i64 lda, void* ap) {
  copy_triangle(handle, fill, matrix("A", a, n, n, lda), packed(ap, n));
}

}  // namespace

#define WG_GEMV_BATCHES(stem, body)                                        \
  WG_EVERY_TYPE(WG_BOTH_WIDTHS, stem, body);                               \
  WG_BOTH_WIDTHS(cublasHSH##stem, body, kHalf, false, kSingle, kHalf);     \
  WG_BOTH_WIDTHS(cublasHSS##stem, body, kHalf, false, kSingle, kSingle);   \
  WG_BOTH_WIDTHS(cublasTST##stem, body, kBfloat, false, kSingle, kBfloat); \
  WG_BOTH_WIDTHS(cublasTSS##stem, body, kBfloat, false, kSingle, kSingle)
WG_EVERY_TYPE(WG_BOTH_WIDTHS, gemv_v2, gemv);
WG_GEMV_BATCHES(gemvBatched, gemv_listed);
WG_GEMV_BATCHES(gemvStridedBatched, gemv_strided);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, gbmv_v2, gbmv);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, symv_v2, symv);
WG_COMPLEX(WG_BOTH_WIDTHS, hemv_v2, symv, true);
WG_REAL(WG_BOTH_WIDTHS, sbmv_v2, sbmv);
WG_COMPLEX(WG_BOTH_WIDTHS, hbmv_v2, sbmv, true);
WG_REAL(WG_BOTH_WIDTHS, spmv_v2, spmv);
WG_COMPLEX(WG_BOTH_WIDTHS, hpmv_v2, spmv, true);

WG_EVERY_TYPE(WG_BOTH_WIDTHS, trmv_v2, Triangular<multiply_in_place>::full);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, tbmv_v2, Triangular<multiply_in_place>::band);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, tpmv_v2, Triangular<multiply_in_place>::dense);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, trsv_v2, Triangular<solve_in_place>::full);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, tbsv_v2, Triangular<solve_in_place>::band);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, tpsv_v2, Triangular<solve_in_place>::dense);

WG_REAL(WG_BOTH_WIDTHS, ger_v2, ger);
WG_COMPLEX(WG_BOTH_WIDTHS, geru_v2, ger, false);
WG_COMPLEX(WG_BOTH_WIDTHS, gerc_v2, ger, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, syr_v2, syr);
WG_COMPLEX(WG_BOTH_WIDTHS, her_v2, syr, true);
WG_REAL(WG_BOTH_WIDTHS, spr_v2, spr);
WG_COMPLEX(WG_BOTH_WIDTHS, hpr_v2, spr, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, syr2_v2, syr2);
WG_COMPLEX(WG_BOTH_WIDTHS, her2_v2, syr2, true);
WG_REAL(WG_BOTH_WIDTHS, spr2_v2, spr2);
WG_COMPLEX(WG_BOTH_WIDTHS, hpr2_v2, spr2, true);

WG_EVERY_TYPE(WG_LIBRARY, tpttr, tpttr);
WG_EVERY_TYPE(WG_LIBRARY, trttp, trttp);

}  // namespace wg::api::cublas
