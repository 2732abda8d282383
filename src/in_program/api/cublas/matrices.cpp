// The rest of level 3, and the batched factorisations. A triangle on the right is one on the left, transposed.
#include "in_program/api/cublas/routine.h"
#include "in_program/blas/elementwise.h"
#include "in_program/blas/product.h"
#include "in_program/blas/solvers.h"
#include "in_program/lapack/lu.h"
#include "in_program/lapack/reflectors.h"

namespace wg::api::cublas {
namespace {

using blas::Product;

constexpr i64 kLargestInverted = 32;

Operand square(const void* a, cublasSideMode_t side, i64 m, i64 n, i64 lda) {
  const i64 order = is_left(side) ? m : n;
  return matrix("A", a, order, order, lda);
}

void symm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, i64 m, i64 n, const void* alpha,
          const void* a, i64 lda, const void* b, i64 ldb, const void* beta, void* c, i64 ldc) {
  const Routine routine(handle);
  const Operand sum = matrix("C", c, m, n, ldc);
  Product product{square(a, side, m, n, lda).symmetric(is_upper(fill), called().conjugates),
                  matrix("B", b, m, n, ldb),
                  sum,
                  sum,
                  routine.scalar("alpha", alpha),
                  routine.scalar("beta", beta)};
  if (!is_left(side)) std::swap(product.a, product.b);
  routine.run(blas::multiply(std::move(product)));
}

enum class Update : u8 { kSquare, kProduct, kBothProducts };

// C = alpha * A * transpose(B) + beta * C, in one triangle. For a Hermitian C, beta is real, and so is a square's
// alpha.
template <Update kUpdate>
void update(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, i64 n, i64 k, const void* alpha,
            const void* a, i64 lda, const void* b, i64 ldb, const void* beta, void* c, i64 ldc) {
  const Routine routine(handle);
  const Type type = called().type;
  const bool is_hermitian = called().conjugates;
  if (type.is_complex && operation != CUBLAS_OP_N)
    operation = operation > CUBLAS_OP_C ? operation : is_hermitian ? CUBLAS_OP_C : CUBLAS_OP_T;
  const Operand sum = updated_half(fill, matrix("C", c, n, n, ldc));
  routine.run(blas::multiply(
      {.a = matrix("A", a, n, k, lda, operation),
       .b = matrix(kUpdate == Update::kSquare ? "A" : "B", b, n, k, ldb, operation).transposed(is_hermitian),
       .c = sum,
       .d = sum,
       .alpha = routine.scalar("alpha", alpha, is_hermitian && kUpdate == Update::kSquare ? type.real() : type),
       .beta = routine.scalar("beta", beta, is_hermitian ? type.real() : type),
       .adds_transpose = kUpdate == Update::kBothProducts}));
}

void syrk(cublasHandle_t handle, cublasFillMode_t fill, cublasOperation_t operation, i64 n, i64 k, const void* alpha,
          const void* a, i64 lda, const void* beta, void* c, i64 ldc) {
  update<Update::kSquare>(handle, fill, operation, n, k, alpha, a, lda, a, lda, beta, c, ldc);
}

void trmm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
          cublasDiagType_t diagonal, i64 m, i64 n, const void* alpha, const void* a, i64 lda, const void* b, i64 ldb,
          void* c, i64 ldc) {
  const Routine routine(handle);
  Product product{.a = applied(operation, square(a, side, m, n, lda).triangle(triangle_of(fill, diagonal))),
                  .b = matrix("B", b, m, n, ldb),
                  .d = matrix("C", c, m, n, ldc),
                  .alpha = routine.scalar("alpha", alpha),
                  .beta = Operand::constant(0)};
  if (!is_left(side)) std::swap(product.a, product.b);
  if (b == c) product.overwrites = is_left(side) ? Product::Overwrites::kB : Product::Overwrites::kA;
  routine.run(blas::multiply(std::move(product)));
}

void solve_triangular_system(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill,
                             cublasOperation_t operation, cublasDiagType_t diagonal, i64 m, i64 n, const void* alpha,
                             const void* a, i64 lda, const void* b, i64 ldb, std::optional<i64> batch) {
  const Routine routine(handle);
  check_sizes({batch.value_or(1)});
  Operand triangle = applied(operation, square(a, side, m, n, lda).triangle(triangle_of(fill, diagonal)));
  Operand unknowns = matrix("B", b, m, n, ldb);
  triangle.is_listed = unknowns.is_listed = batch.has_value();
  routine.run(blas::solve_triangular(routine.scalar("alpha", alpha), is_left(side) ? triangle : triangle.transposed(),
                                     is_left(side) ? unknowns : unknowns.transposed(), batch.value_or(1)));
}

void trsm(cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t fill, cublasOperation_t operation,
          cublasDiagType_t diagonal, i64 m, i64 n, const void* alpha, const void* a, i64 lda, void* b, i64 ldb) {
  solve_triangular_system(handle, side, fill, operation, diagonal, m, n, alpha, a, lda, b, ldb, std::nullopt);
}

void geam(cublasHandle_t handle, cublasOperation_t on_a, cublasOperation_t on_b, i64 m, i64 n, const void* alpha,
          const void* a, i64 lda, const void* beta, const void* b, i64 ldb, void* c, i64 ldc) {
  const Routine routine(handle);
  require_valid((a != c || (on_a == CUBLAS_OP_N && lda == ldc)) && (b != c || (on_b == CUBLAS_OP_N && ldb == ldc)),
                "an input that is also C must not be transposed, and must have C's leading dimension");
  routine.run(blas::add({{routine.scalar("alpha", alpha), matrix("A", a, m, n, lda, on_a)},
                         {routine.scalar("beta", beta), matrix("B", b, m, n, ldb, on_b)}},
                        matrix("C", c, m, n, ldc)));
}

void dgmm(cublasHandle_t handle, cublasSideMode_t side, i64 m, i64 n, const void* a, i64 lda, const void* x, i64 incx,
          void* c, i64 ldc) {
  const cublasOperation_t turn = is_left(side) ? CUBLAS_OP_N : CUBLAS_OP_T;
  const Operand input = applied(turn, matrix("A", a, m, n, lda));
  Routine(handle).run(blas::scale_rows(Operand::vector("x", input.type, x, input.rows(), incx), input,
                                       applied(turn, matrix("C", c, m, n, ldc))));
}

// `length` integers for each member of the batch, if the program has given any.
std::optional<Operand> integers(std::string_view name, const int* first, i64 length = 1) {
  return first == nullptr ? std::nullopt : std::optional(Operand::vector(name, kInt32, first, length).strided(length));
}

// These routines also tell the host the position of the first invalid argument, negated. The handle is not counted.
void check_each(int* info, std::initializer_list<std::pair<int, bool>> arguments) {
  const auto* invalid = std::ranges::find(arguments, false, &std::pair<int, bool>::second);
  out(info) = invalid == arguments.end() ? 0 : -invalid->first;
  if (*info != 0) refuse(CUBLAS_STATUS_INVALID_VALUE, text("argument {} after the handle is invalid", -*info));
}

void getrf(cublasHandle_t handle, i64 n, const void* a, i64 lda, int* pivots, int* info, i64 batch) {
  const Routine routine(handle);
  check_sizes({batch});
  const Operand factored = matrix("A", a, n, n, lda).listed();
  if (n != 0)
    routine.run(lapack::factor_lu(factored, integers("the pivots", pivots, n), {batch, integers("info", info)}));
}

void getrs(cublasHandle_t handle, cublasOperation_t operation, i64 n, i64 count, const void* a, i64 lda,
           const int* pivots, const void* b, i64 ldb, int* info, i64 batch) {
  const Routine routine(handle);
  const i64 least = std::max<i64>(n, 1);
  check_each(info, {{1, static_cast<u32>(operation) <= CUBLAS_OP_C},
                    {2, n >= 0},
                    {3, count >= 0},
                    {5, lda >= least},
                    {8, ldb >= least},
                    {10, batch >= 0}});
  if (n == 0 || count == 0) return;
  routine.run(lapack::solve_lu(matrix("A", a, n, n, lda, operation).listed(), integers("the pivots", pivots, n),
                               matrix("B", b, n, count, ldb).listed(), {batch}));
}

void getri(cublasHandle_t handle, i64 n, const void* a, i64 lda, const int* pivots, const void* c, i64 ldc, int* info,
           i64 batch) {
  const Routine routine(handle);
  check_sizes({batch});
  const Operand factors = matrix("A", a, n, n, lda).listed(), inverse = matrix("C", c, n, n, ldc).listed();
  if (n != 0)
    routine.run(
        lapack::invert_lu(factors, integers("the pivots", pivots, n), inverse, {batch, integers("info", info)}));
}

void matinv(cublasHandle_t handle, i64 n, const void* a, i64 lda, const void* result, i64 leading, int* info,
            i64 batch) {
  const Routine routine(handle);
  check_sizes({batch});
  require_valid(n <= kLargestInverted, "it inverts matrices of at most 32 rows");
  const Operand input = matrix("A", a, n, n, lda).listed(), inverse = matrix("Ainv", result, n, n, leading).listed();
  if (n != 0) routine.run(lapack::invert(input, inverse, {batch, integers("info", info)}));
}

void geqrf(cublasHandle_t handle, i64 m, i64 n, const void* a, i64 lda, const void* tau, int* info, i64 batch) {
  const Routine routine(handle);
  check_each(info, {{1, m >= 0}, {2, n >= 0}, {4, lda >= std::max<i64>(m, 1)}, {7, batch >= 0}});
  if (m == 0 || n == 0) return;
  routine.run(
      lapack::factor_qr(matrix("A", a, m, n, lda).listed(), vector("tau", tau, std::min(m, n), 1).listed(), {batch}));
}

void gels(cublasHandle_t handle, cublasOperation_t operation, i64 m, i64 n, i64 count, const void* a, i64 lda,
          const void* c, i64 ldc, int* info, int* ranks, i64 batch) {
  const Routine routine(handle);
  const i64 least = std::max<i64>(m, 1);
  check_each(info, {{2, m >= 0}, {3, n >= 0}, {4, count >= 0}, {6, lda >= least}, {8, ldc >= least}, {11, batch >= 0}});
  require_supported(operation == CUBLAS_OP_N && m >= n, "A must not be transposed, nor have more columns than rows");
  if (n == 0 || count == 0) return;
  routine.run(lapack::solve_least_squares(matrix("A", a, m, n, lda).listed(), matrix("C", c, m, count, ldc).listed(),
                                          {batch, integers("devInfoArray", ranks)}));
}

}  // namespace

WG_EVERY_TYPE(WG_BOTH_WIDTHS, symm_v2, symm);
WG_COMPLEX(WG_BOTH_WIDTHS, hemm_v2, symm, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, syrk_v2, syrk);
WG_COMPLEX(WG_BOTH_WIDTHS, herk_v2, syrk, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, syrkx, update<Update::kProduct>);
WG_COMPLEX(WG_BOTH_WIDTHS, herkx, update<Update::kProduct>, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, syr2k_v2, update<Update::kBothProducts>);
WG_COMPLEX(WG_BOTH_WIDTHS, her2k_v2, update<Update::kBothProducts>, true);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, trmm_v2, trmm);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, trsm_v2, trsm);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, trsmBatched, solve_triangular_system);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, geam, geam);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, dgmm, dgmm);

WG_EVERY_TYPE(WG_LIBRARY, getrfBatched, getrf);
WG_EVERY_TYPE(WG_LIBRARY, getrsBatched, getrs);
WG_EVERY_TYPE(WG_LIBRARY, getriBatched, getri);
WG_EVERY_TYPE(WG_LIBRARY, matinvBatched, matinv);
WG_EVERY_TYPE(WG_LIBRARY, geqrfBatched, geqrf);
WG_EVERY_TYPE(WG_LIBRARY, gelsBatched, gels);

}  // namespace wg::api::cublas
