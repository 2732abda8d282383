// The legacy routines that report a zero pivot: triangular solves with BSR, and incomplete factors.
#include "in_program/api/cusparse/routine.h"
#include "in_program/sparse/solvers.h"

namespace wg::api::cusparse {
namespace {

using Direction = cusparseDirection_t;
using Transposition = cusparseOperation_t;

// Any of their opaque `info` structures.
struct Info {
  static constexpr std::string_view kName = "its info";

  sparse::ZeroPivot zero_pivot = std::make_shared<std::atomic<i64>>(sparse::kNoZeroPivot);
  std::optional<sparse::Boost> boost;
  bool is_analysed = false;
};

Stored square(Direction direction, i64 rows, i64 count, cusparseMatDescr_t description, const void* values,
              const int* offsets, const int* indices, i64 side) {
  return in_blocks(csr(kA, rows, rows, count, values, offsets, indices, description), direction, side, side);
}

sparse::Triangular triangle(Transposition on_a, const Stored& a, cusparseMatDescr_t description) {
  const MatrixTraits& traits = traits_at(description);
  return {applied(on_a, a), {traits.fill == CUSPARSE_FILL_MODE_UPPER, traits.diagonal == CUSPARSE_DIAG_TYPE_UNIT}};
}

void analyse(cusparseHandle_t handle, const sparse::Triangular& a, const void* info, int policy) {
  const Routine routine(handle);
  Info& state = object_at<Info>(info);
  check_choice("the policy", policy, CUSPARSE_SOLVE_POLICY_USE_LEVEL);
  routine.run(sparse::find_missing_pivot(a, state.zero_pivot));
  state.is_analysed = true;
}

const Info& analysed(const void* info, int policy = CUSPARSE_SOLVE_POLICY_NO_LEVEL) {
  const Info& state = object_at<Info>(info);
  check_choice("the policy", policy, CUSPARSE_SOLVE_POLICY_USE_LEVEL);
  require_valid(state.is_analysed, "the matrix has not been analysed");
  return state;
}

void get_zero_pivot(cusparseHandle_t handle, const void* info, int* position) {
  Routine routine(handle);
  const sparse::ZeroPivot zero_pivot = analysed(info).zero_pivot;
  const Operand result = routine.result("the position", position, kInt32);
  routine.run_and_wait(sparse::pass_over(
      {}, {}, [=](const blas::Member& member) { member.store_scalar(result, static_cast<double>(*zero_pivot)); }));
  if (*zero_pivot != sparse::kNoZeroPivot) refuse(CUSPARSE_STATUS_ZERO_PIVOT);
}

void analyse_bsrsv(cusparseHandle_t handle, Direction direction, Transposition on_a, i64 rows, i64 count,
                   cusparseMatDescr_t description, const void* values, const int* offsets, const int* indices, i64 side,
                   const void* info, int policy, void* /*workspace*/) {
  const Stored a = square(direction, rows, count, description, values, offsets, indices, side);
  analyse(handle, triangle(on_a, a, description), info, policy);
}

void bsrsv(cusparseHandle_t handle, Direction direction, Transposition on_a, i64 rows, i64 count, const void* alpha,
           cusparseMatDescr_t description, const void* values, const int* offsets, const int* indices, i64 side,
           const void* info, const void* f, void* x, int policy, void* /*workspace*/) {
  const Routine routine(handle);
  const Stored a = square(direction, rows, count, description, values, offsets, indices, side);
  routine.run(sparse::solve(routine.scalar("alpha", alpha), triangle(on_a, a, description),
                            Operand::vector("f", called().type, f, a.rows()),
                            Operand::vector("x", called().type, x, a.rows()), analysed(info, policy).zero_pivot));
}

void analyse_bsrsm(cusparseHandle_t handle, Direction direction, Transposition on_a, Transposition /*on_sides*/,
                   i64 rows, i64 n, i64 count, cusparseMatDescr_t description, const void* values, const int* offsets,
                   const int* indices, i64 side, const void* info, int policy, void* workspace) {
  check_sizes({n});
  analyse_bsrsv(handle, direction, on_a, rows, count, description, values, offsets, indices, side, info, policy,
                workspace);
}

void bsrsm(cusparseHandle_t handle, Direction direction, Transposition on_a, Transposition on_sides, i64 rows, i64 n,
           i64 count, const void* alpha, cusparseMatDescr_t description, const void* values, const int* offsets,
           const int* indices, i64 side, const void* info, const void* b, i64 ldb, void* x, i64 ldx, int policy,
           void* /*workspace*/) {
  const Routine routine(handle);
  const Stored a = square(direction, rows, count, description, values, offsets, indices, side);
  check_choice("the operation on B and X", on_sides, CUSPARSE_OPERATION_TRANSPOSE);
  const auto sides = [&](std::string_view name, const void* first, i64 leading) {
    return on_sides == CUSPARSE_OPERATION_NON_TRANSPOSE ? column_major(name, first, a.rows(), n, leading)
                                                        : column_major(name, first, n, a.rows(), leading).transposed();
  };
  routine.run(sparse::solve(routine.scalar("alpha", alpha), triangle(on_a, a, description), sides("B", b, ldb),
                            sides("X", x, ldx), analysed(info, policy).zero_pivot));
}

void set_boost(cusparseHandle_t handle, const void* info, int is_enabled, const double* tolerance, const void* value) {
  const Routine routine(handle);
  Info& state = object_at<Info>(info);
  state.boost.reset();
  if (is_enabled != 0) state.boost = {routine.scalar("tol", tolerance, kDouble), routine.scalar("boost_val", value)};
}

void analyse_factors(cusparseHandle_t handle, Direction direction, i64 rows, i64 count, cusparseMatDescr_t description,
                     const void* values, const int* offsets, const int* indices, i64 side, const void* info, int policy,
                     void* /*workspace*/) {
  analyse(handle, {square(direction, rows, count, description, values, offsets, indices, side), {}}, info, policy);
}

template <bool kIsCholesky>
void factorise(cusparseHandle_t handle, Direction direction, i64 rows, i64 count, cusparseMatDescr_t description,
               const void* values, const int* offsets, const int* indices, i64 side, const void* info, int policy,
               void* /*workspace*/) {
  const Routine routine(handle);
  const Stored a = square(direction, rows, count, description, values, offsets, indices, side);
  const Info& state = analysed(info, policy);
  routine.run(kIsCholesky ? sparse::incomplete_cholesky(a, state.zero_pivot)
                          : sparse::incomplete_lu(a, state.boost, state.zero_pivot));
}

// CSR is BSR with blocks of one element.
template <auto kForBsr>
void for_csr(cusparseHandle_t handle, i64 rows, i64 count, cusparseMatDescr_t description, const void* values,
             const int* offsets, const int* indices, const void* info, int policy, void* workspace) {
  kForBsr(handle, CUSPARSE_DIRECTION_ROW, rows, count, description, values, offsets, indices, 1, info, policy,
          workspace);
}

}  // namespace

#define WG_INFO(Stem, stem)                                \
  WG_LIBRARY(cusparseCreate##Stem##Info, create<Info>);    \
  WG_LIBRARY(cusparseDestroy##Stem##Info, destroy<Info>);  \
  WG_LIBRARY(cusparseX##stem##_zeroPivot, get_zero_pivot); \
  WG_SIZING_TYPES(stem##_bufferSize);                      \
  WG_SIZING_TYPES(stem##_bufferSizeExt)

WG_INFO(Bsrsv2, bsrsv2);
WG_SPARSE_TYPES(bsrsv2_analysis, analyse_bsrsv);
WG_SPARSE_TYPES(bsrsv2_solve, bsrsv);

WG_INFO(Bsrsm2, bsrsm2);
WG_SPARSE_TYPES(bsrsm2_analysis, analyse_bsrsm);
WG_SPARSE_TYPES(bsrsm2_solve, bsrsm);

WG_INFO(Csrilu02, csrilu02);
WG_SPARSE_TYPES(csrilu02_numericBoost, set_boost);
WG_SPARSE_TYPES(csrilu02_analysis, for_csr<analyse_factors>);
WG_SPARSE_TYPES(csrilu02, for_csr<factorise<false>>);

WG_INFO(Bsrilu02, bsrilu02);
WG_SPARSE_TYPES(bsrilu02_numericBoost, set_boost);
WG_SPARSE_TYPES(bsrilu02_analysis, analyse_factors);
WG_SPARSE_TYPES(bsrilu02, factorise<false>);

WG_INFO(Csric02, csric02);
WG_SPARSE_TYPES(csric02_analysis, for_csr<analyse_factors>);
WG_SPARSE_TYPES(csric02, for_csr<factorise<true>>);

WG_INFO(Bsric02, bsric02);
WG_SPARSE_TYPES(bsric02_analysis, analyse_factors);
WG_SPARSE_TYPES(bsric02, factorise<true>);

}  // namespace wg::api::cusparse
