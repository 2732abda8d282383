// SpSV and SpSM, and the solvers of tridiagonal and pentadiagonal systems.
#include "in_program/api/cusparse/rules.h"
#include "in_program/sparse/solvers.h"

namespace wg::api::cusparse {
namespace {

using Transposition = cusparseOperation_t;

template <class Sides>
struct SolvePlan {
  static constexpr std::string_view kName = "the solve's descriptor";

  // An analysis sets these.
  std::optional<sparse::Triangular> analysed;
  sparse::KeptEntries kept;
  Operand workspace;
};

template <class Sides>
struct Solve {
  using Plan = SolvePlan<Sides>;

  static constexpr bool kIsVector = std::is_same_v<Sides, DenseVector>;

  Solve(cusparseHandle_t handle, const Form& form, const void* matrix, const void* sides, const void* descriptor)
      : routine(handle), plan(object_at<Plan>(descriptor)), whole(object_at<SparseMatrix>(matrix)) {
    check_solve(whole, form);
    if (!kIsVector) check_spsm(whole, object_at<Sides>(sides), form);
    check_shape("A", whole.rows, whole.columns, whole.rows, whole.rows);
    a = {applied(form.on_a, whole.stored(kA)),
         {whole.fill == CUSPARSE_FILL_MODE_UPPER, whole.diagonal == CUSPARSE_DIAG_TYPE_UNIT}};
  }

  static void size(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* /*alpha*/,
                   const void* a, const void* b, const void* /*c*/, cudaDataType compute, int algorithm,
                   const void* plan, size_t* bytes) {
    const Solve checked(handle, {on_a, on_b, compute, algorithm}, a, b, plan);
    out(bytes) = kWorkspaceBytes;
  }

  static void analyse(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* /*alpha*/,
                      const void* a, const void* b, const void* /*c*/, cudaDataType compute, int algorithm,
                      const void* plan, void* workspace) {
    const Solve call(handle, {on_a, on_b, compute, algorithm}, a, b, plan);
    require_kernel(kIsVector || call.whole.format != CUSPARSE_FORMAT_SLICED_ELLPACK, "A is sliced ELL");
    check_present("the workspace", workspace);
    call.plan = {call.a, std::make_shared<sparse::Kept<sparse::Entries>>(),
                 Operand::vector("the workspace of its analysis", kInt8, workspace, 1)};
    call.routine.run(sparse::keep_triangle(call.a, call.plan.kept, call.plan.workspace));
  }

  static void solve(cusparseHandle_t handle, Transposition on_a, Transposition on_b, const void* alpha, const void* a,
                    const void* b, const void* c, cudaDataType compute, int algorithm, const void* plan) {
    const Form form{on_a, on_b, compute, algorithm};
    const Solve call(handle, form, a, b, plan);
    const sparse::Triangular& analysed = analysis_of(call.plan);
    const Dense &right = object_at<Sides>(b), &left = object_at<Sides>(c);
    check_sides(call.whole, right, left, form);
    const Operand sides = applied(on_b, right.operand(kIsVector ? "x" : "B")),
                  result = left.operand(kIsVector ? "y" : "C");
    check_shape(sides.name, sides.rows(), sides.columns(), analysed.matrix.rows(), sides.columns());
    check_shape(result.name, result.rows(), result.columns(), sides.rows(), sides.columns());
    call.routine.run(sparse::solve_kept(call.routine.scalar("alpha", alpha, result.type), analysed, call.plan.kept,
                                        call.plan.workspace, sides, result));
  }

  static void update(cusparseHandle_t handle, const void* descriptor, const void* values, int part) {
    const Routine routine(handle);
    const Plan& plan = object_at<Plan>(descriptor);
    check_present("the new values", values);
    check_choice("the part", part, CUSPARSE_SPSV_UPDATE_DIAGONAL);
    sparse::Triangular a = analysis_of(plan);
    a.matrix.values.address = address_of(values);
    if (part == CUSPARSE_SPSV_UPDATE_GENERAL) return routine.run(sparse::update_values(a, plan.kept));
    a.matrix.values.stored_columns = a.matrix.rows();
    routine.run(sparse::update_diagonal(a.matrix.values, plan.kept));
  }

  static const sparse::Triangular& analysis_of(const Plan& plan) {
    if (!plan.analysed) refuse(CUSPARSE_STATUS_NOT_INITIALIZED, "the matrix has not been analysed");
    return *plan.analysed;
  }

  Routine routine;
  Plan& plan;
  const SparseMatrix& whole;
  sparse::Triangular a;
};

// SpSV's routines are SpSM's, but for the operation on B.
template <auto kBody>
struct ForVector;
template <class... Rest, void (*kBody)(cusparseHandle_t, Transposition, Transposition, Rest...)>
struct ForVector<kBody> {
  static void body(cusparseHandle_t handle, Transposition on_a, Rest... rest) {
    kBody(handle, on_a, CUSPARSE_OPERATION_NON_TRANSPOSE, rest...);
  }
};

// Each array has `x`'s layout in its first column.
void solve_bands(cusparseHandle_t handle, std::initializer_list<std::pair<std::string_view, const void*>> arrays,
                 const Operand& x, i64 increment, i64 batch) {
  const Routine routine(handle);
  std::vector<Operand> diagonals;
  for (const auto& [name, first] : arrays)
    diagonals.push_back(Operand::vector(name, x.type, first, x.rows(), increment).strided(x.batch_step));
  blas::Job job = sparse::banded_solve(diagonals, x);
  job.batch = batch;
  routine.run(std::move(job));
}

void check_rows(i64 m) { require_valid(m >= 3, "the system has fewer than 3 rows"); }

void gtsv(cusparseHandle_t handle, i64 m, i64 n, const void* lower, const void* main, const void* upper, void* b,
          i64 leading, void* /*workspace*/) {
  check_rows(m);
  solve_bands(handle, {{"dl", lower}, {"d", main}, {"du", upper}}, column_major("B", b, m, n, leading), 1, 1);
}

void gtsv_strided(cusparseHandle_t handle, i64 m, const void* lower, const void* main, const void* upper, void* x,
                  i64 batch, i64 stride, void* /*workspace*/) {
  check_rows(m);
  require_valid(batch > 0 && stride >= m, "the batch is empty, or its stride is less than the rows");
  solve_bands(handle, {{"dl", lower}, {"d", main}, {"du", upper}},
              Operand::vector("x", called().type, x, m).strided(stride), 1, batch);
}

Operand interleaved(void* x, i64 m, i64 batch) {
  check_sizes({m, batch});
  return Operand::vector("x", called().type, x, m, batch).strided(1);
}

void gtsv_interleaved(cusparseHandle_t handle, int algorithm, i64 m, const void* lower, const void* main,
                      const void* upper, void* x, i64 batch, void* /*workspace*/) {
  check_choice("the algorithm", algorithm, 2);
  solve_bands(handle, {{"dl", lower}, {"d", main}, {"du", upper}}, interleaved(x, m, batch), batch, batch);
}

void gpsv_interleaved(cusparseHandle_t handle, int algorithm, i64 m, const void* lowest, const void* lower,
                      const void* main, const void* upper, const void* highest, void* x, i64 batch,
                      void* /*workspace*/) {
  check_choice("the algorithm", algorithm, 0);
  solve_bands(handle, {{"ds", lowest}, {"dl", lower}, {"d", main}, {"du", upper}, {"dw", highest}},
              interleaved(x, m, batch), batch, batch);
}

}  // namespace

WG_LIBRARY(cusparseSpSV_createDescr, create<SolvePlan<DenseVector>>);
WG_LIBRARY(cusparseSpSV_destroyDescr, destroy<SolvePlan<DenseVector>>);
WG_LIBRARY(cusparseSpSV_bufferSize, ForVector<Solve<DenseVector>::size>::body);
WG_LIBRARY(cusparseSpSV_analysis, ForVector<Solve<DenseVector>::analyse>::body);
WG_LIBRARY(cusparseSpSV_solve, ForVector<Solve<DenseVector>::solve>::body);
WG_LIBRARY(cusparseSpSV_updateMatrix, Solve<DenseVector>::update);
WG_LIBRARY(cusparseSpSM_createDescr, create<SolvePlan<DenseMatrix>>);
WG_LIBRARY(cusparseSpSM_destroyDescr, destroy<SolvePlan<DenseMatrix>>);
WG_LIBRARY(cusparseSpSM_bufferSize, Solve<DenseMatrix>::size);
WG_LIBRARY(cusparseSpSM_analysis, Solve<DenseMatrix>::analyse);
WG_LIBRARY(cusparseSpSM_solve, Solve<DenseMatrix>::solve);
WG_LIBRARY(cusparseSpSM_updateMatrix, Solve<DenseMatrix>::update);

WG_SIZING_TYPES(gtsv2_bufferSizeExt);
WG_SPARSE_TYPES(gtsv2, gtsv);
WG_SIZING_TYPES(gtsv2_nopivot_bufferSizeExt);
WG_SPARSE_TYPES(gtsv2_nopivot, gtsv);
WG_SIZING_TYPES(gtsv2StridedBatch_bufferSizeExt);
WG_SPARSE_TYPES(gtsv2StridedBatch, gtsv_strided);
WG_SIZING_TYPES(gtsvInterleavedBatch_bufferSizeExt);
WG_SPARSE_TYPES(gtsvInterleavedBatch, gtsv_interleaved);
WG_SIZING_TYPES(gpsvInterleavedBatch_bufferSizeExt);
WG_SPARSE_TYPES(gpsvInterleavedBatch, gpsv_interleaved);

}  // namespace wg::api::cusparse
