// Level 1. These routines take any length and increment: what makes no sense is an empty vector.
#include "in_program/api/cublas/precision.h"
#include "in_program/api/cublas/routine.h"
#include "in_program/blas/elementwise.h"
#include "in_program/blas/product.h"

namespace wg::api::cublas {
namespace {

using blas::Reduction;

Operand any_vector(std::string_view name, Type type, const void* first, i64 n, i64 increment) {
  return Operand::vector(name, type, first, std::max<i64>(n, 0), increment);
}

Operand forward_vector(Type type, const void* first, i64 n, i64 increment) {
  return any_vector("x", type, first, increment > 0 ? n : 0, increment);
}

// The forms whose names end in Ex are told their types. Half precision is computed in single.
Type floating_type(cudaDataType data, std::initializer_list<cudaDataType> others = {}) {
  const Type type = type_of(data);
  require_supported(type.number <= Number::kBf16 && std::ranges::count(others, data) == std::ssize(others),
                    "its vectors and result must have one floating-point type");
  return type;
}

Type execution_type(Type data, cudaDataType execution) {
  const Type type = type_of(execution);
  require_supported(type == (data.real().bytes() == 2 ? kSingle : data), "the execution type does not suit the data's");
  return type;
}

void axpy_as(Type type, Type scalar, cublasHandle_t handle, i64 n, const void* alpha, const void* x, i64 incx, void* y,
             i64 incy) {
  const Routine routine(handle);
  if (n <= 0) return;
  const Operand sum = any_vector("y", type, y, n, incy);
  routine.run(blas::add(
      {{routine.scalar("alpha", alpha, scalar), any_vector("x", type, x, n, incx)}, {Operand::constant(1), sum}}, sum));
}
void axpy(cublasHandle_t handle, i64 n, const void* alpha, const void* x, i64 incx, void* y, i64 incy) {
  axpy_as(called().type, called().type, handle, n, alpha, x, incx, y, incy);
}
void axpy_ex(cublasHandle_t handle, i64 n, const void* alpha, cudaDataType alpha_type, const void* x,
             cudaDataType x_type, i64 incx, void* y, cudaDataType y_type, i64 incy, cudaDataType execution) {
  refuse_fp8({alpha_type, x_type, y_type});
  const Type type = floating_type(x_type, {y_type});
  execution_type(type, execution);
  axpy_as(type, execution_type(type, alpha_type), handle, n, alpha, x, incx, y, incy);
}

void scal_as(Type type, Type scalar, cublasHandle_t handle, i64 n, const void* alpha, void* x, i64 incx) {
  const Routine routine(handle);
  if (n > 0 && incx > 0)
    routine.run(blas::scale(routine.scalar("alpha", alpha, scalar), any_vector("x", type, x, n, incx)));
}
void scal(cublasHandle_t handle, i64 n, const void* alpha, void* x, i64 incx) {
  scal_as(called().type, called().scalar, handle, n, alpha, x, incx);
}
void scal_ex(cublasHandle_t handle, i64 n, const void* alpha, cudaDataType alpha_type, void* x, cudaDataType x_type,
             i64 incx, cudaDataType execution) {
  refuse_fp8({alpha_type, x_type});
  const Type type = floating_type(x_type), scalar = execution_type(type, execution);
  require_supported(alpha_type == execution, "alpha must have the execution type");
  scal_as(type, scalar, handle, n, alpha, x, incx);
}

template <auto kMove>
void move(cublasHandle_t handle, i64 n, const void* x, i64 incx, void* y, i64 incy) {
  Routine(handle).run(kMove(any_vector("x", called().type, x, n, incx), any_vector("y", called().type, y, n, incy)));
}
template <auto kMove>
void move_ex(cublasHandle_t handle, i64 n, const void* x, cudaDataType x_type, i64 incx, void* y, cudaDataType y_type,
             i64 incy) {
  const Type type = floating_type(x_type, {y_type});
  Routine(handle).run(kMove(any_vector("x", type, x, n, incx), any_vector("y", type, y, n, incy)));
}

void dot_as(Type type, cublasHandle_t handle, i64 n, const void* x, i64 incx, const void* y, i64 incy, void* result) {
  Routine routine(handle);
  routine.run(blas::multiply({.a = any_vector("x", type, x, n, incx).transposed(called().conjugates),
                              .b = any_vector("y", type, y, n, incy),
                              .d = routine.result("the result", result, type),
                              .alpha = Operand::constant(1),
                              .beta = Operand::constant(0)}));
}
void dot(cublasHandle_t handle, i64 n, const void* x, i64 incx, const void* y, i64 incy, void* result) {
  dot_as(called().type, handle, n, x, incx, y, incy, result);
}
void dot_ex(cublasHandle_t handle, i64 n, const void* x, cudaDataType x_type, i64 incx, const void* y,
            cudaDataType y_type, i64 incy, void* result, cudaDataType result_type, cudaDataType execution) {
  refuse_fp8({x_type, y_type, result_type});
  const Type type = floating_type(x_type, {y_type, result_type});
  execution_type(type, execution);
  dot_as(type, handle, n, x, incx, y, incy, result);
}

void reduce_as(Reduction reduction, cublasHandle_t handle, const Operand& x, void* result, Type type) {
  Routine routine(handle);
  routine.run(blas::reduce(reduction, x, routine.result("the result", result, type)));
}
template <Reduction kReduction>
void measure(cublasHandle_t handle, i64 n, const void* x, i64 incx, void* result) {
  reduce_as(kReduction, handle, forward_vector(called().type, x, n, incx), result, called().type.real());
}
template <Reduction kReduction>
void measure_ex(cublasHandle_t handle, i64 n, const void* x, cudaDataType x_type, i64 incx, void* result,
                cudaDataType result_type, cudaDataType execution) {
  constexpr bool kIsNorm = kReduction == Reduction::kNorm;
  if (kIsNorm) refuse_fp8({x_type, result_type});
  const Type type = floating_type(x_type);
  const Type computed = execution_type(kIsNorm ? type.real() : type, execution);
  // A norm is as wide as the vector's parts, and a sum as its execution type's.
  const Type wanted = kIsNorm ? type.real() : computed.real();
  require_supported(type_of(result_type) == wanted, "the result's type does not suit the vector's");
  reduce_as(kReduction, handle, forward_vector(type, x, n, incx), result, wanted);
}

// The result is an `int*` or an `int64_t*`.
struct Position {
  Position(int* narrow) : place(narrow), type(kInt32) {}          // NOLINT(google-explicit-constructor)
  Position(int64_t* wide) : place(wide), type{Number::kInt64} {}  // NOLINT(google-explicit-constructor)

  void* place;
  Type type;
};
template <Reduction kReduction>
void find(cublasHandle_t handle, i64 n, const void* x, i64 incx, Position result) {
  reduce_as(kReduction, handle, forward_vector(called().type, x, n, incx), result.place, result.type);
}
template <Reduction kReduction>
void find_ex(cublasHandle_t handle, i64 n, const void* x, cudaDataType x_type, i64 incx, Position result) {
  reduce_as(kReduction, handle, forward_vector(floating_type(x_type), x, n, incx), result.place, result.type);
}

void rot_as(Type type, Type sine, cublasHandle_t handle, i64 n, void* x, i64 incx, void* y, i64 incy, const void* c,
            const void* s) {
  const Routine routine(handle);
  if (n <= 0) return;
  routine.run(blas::rotate(any_vector("x", type, x, n, incx), any_vector("y", type, y, n, incy),
                           routine.scalar("c", c, sine.real()), routine.scalar("s", s, sine)));
}
void rot(cublasHandle_t handle, i64 n, void* x, i64 incx, void* y, i64 incy, const void* c, const void* s) {
  rot_as(called().type, called().scalar, handle, n, x, incx, y, incy, c, s);
}
void rot_ex(cublasHandle_t handle, i64 n, void* x, cudaDataType x_type, i64 incx, void* y, cudaDataType y_type,
            i64 incy, const void* c, const void* s, cudaDataType sine_type, cudaDataType execution) {
  const Type type = floating_type(x_type, {y_type}), sine = type_of(sine_type);
  execution_type(type, execution);
  require_supported(sine == type || sine == type.real(), "c and s must be as wide as the vectors' elements");
  rot_as(type, sine, handle, n, x, incx, y, incy, c, s);
}

void rotm(cublasHandle_t handle, i64 n, void* x, i64 incx, void* y, i64 incy, const void* parameters) {
  const Routine routine(handle);
  const Type type = called().type;
  if (n <= 0) return;
  routine.run(blas::rotate_modified(any_vector("x", type, x, n, incx), any_vector("y", type, y, n, incy),
                                    routine.scalar("param", parameters, type, 5)));
}

void rotg(cublasHandle_t handle, void* a, void* b, void* c, void* s) {
  Routine routine(handle);
  const Type type = called().type;
  const Operand first = routine.result("a", a, type, true), second = routine.result("b", b, type, true);
  const Operand cosine = routine.result("c", c, type.real()), sine = routine.result("s", s, type);
  routine.run(blas::find_rotation(first, second, cosine, sine));
}

}  // namespace

WG_EVERY_TYPE(WG_BOTH_WIDTHS, axpy_v2, axpy);
WG_BOTH_WIDTHS(cublasAxpyEx, axpy_ex);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, scal_v2, scal);
WG_BOTH_WIDTHS(cublasCsscal_v2, scal, kSingleComplex, false, kSingle);
WG_BOTH_WIDTHS(cublasZdscal_v2, scal, kDoubleComplex, false, kDouble);
WG_BOTH_WIDTHS(cublasScalEx, scal_ex);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, copy_v2, move<blas::copy>);
WG_BOTH_WIDTHS(cublasCopyEx, move_ex<blas::copy>);
WG_EVERY_TYPE(WG_BOTH_WIDTHS, swap_v2, move<blas::exchange>);
WG_BOTH_WIDTHS(cublasSwapEx, move_ex<blas::exchange>);

WG_REAL(WG_BOTH_WIDTHS, dot_v2, dot);
WG_COMPLEX(WG_BOTH_WIDTHS, dotu_v2, dot, false);
WG_COMPLEX(WG_BOTH_WIDTHS, dotc_v2, dot, true);
WG_BOTH_WIDTHS(cublasDotEx, dot_ex);
WG_BOTH_WIDTHS(cublasDotcEx, dot_ex, {}, true);

#define WG_MEASURE(stem, extended, reduction)                         \
  WG_REAL(WG_BOTH_WIDTHS, stem, measure<reduction>);                  \
  WG_BOTH_WIDTHS(cublasSc##stem, measure<reduction>, kSingleComplex); \
  WG_BOTH_WIDTHS(cublasDz##stem, measure<reduction>, kDoubleComplex); \
  WG_BOTH_WIDTHS(extended, measure_ex<reduction>)
WG_MEASURE(nrm2_v2, cublasNrm2Ex, Reduction::kNorm);
WG_MEASURE(asum_v2, cublasAsumEx, Reduction::kSumOfSizes);

#define WG_FIND(stem, reduction)                                        \
  WG_BOTH_WIDTHS(cublasIs##stem##_v2, find<reduction>, kSingle);        \
  WG_BOTH_WIDTHS(cublasId##stem##_v2, find<reduction>, kDouble);        \
  WG_BOTH_WIDTHS(cublasIc##stem##_v2, find<reduction>, kSingleComplex); \
  WG_BOTH_WIDTHS(cublasIz##stem##_v2, find<reduction>, kDoubleComplex); \
  WG_BOTH_WIDTHS(cublasI##stem##Ex, find_ex<reduction>)
WG_FIND(amax, Reduction::kPositionOfLargest);
WG_FIND(amin, Reduction::kPositionOfSmallest);

WG_EVERY_TYPE(WG_BOTH_WIDTHS, rot_v2, rot);
WG_BOTH_WIDTHS(cublasCsrot_v2, rot, kSingleComplex, false, kSingle);
WG_BOTH_WIDTHS(cublasZdrot_v2, rot, kDoubleComplex, false, kDouble);
WG_BOTH_WIDTHS(cublasRotEx, rot_ex);
WG_REAL(WG_BOTH_WIDTHS, rotm_v2, rotm);
WG_EVERY_TYPE(WG_LIBRARY, rotg_v2, rotg);

}  // namespace wg::api::cublas
