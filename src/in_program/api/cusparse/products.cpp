// Products and sums whose results have a known pattern: the generic API's, and the legacy ones for BSR and vectors.
#include "in_program/sparse/products.h"

#include "in_program/api/cusparse/rules.h"

namespace wg::api::cusparse {
namespace {

using blas::Job;

// Each routine has a form that only gives the workspace's size, and one that only prepares. All check alike.
template <auto kJob>
struct Phases;
template <class... Parameters, Job (*kJob)(const Routine&, Parameters...)>
struct Phases<kJob> {
  static void size(cusparseHandle_t handle, Parameters... arguments, size_t* bytes) {
    kJob(Routine(handle), arguments...);
    out(bytes) = kWorkspaceBytes;
  }
  static void prepare(cusparseHandle_t handle, Parameters... arguments, void* /*workspace*/) {
    kJob(Routine(handle), arguments...);
  }
  static void run(cusparseHandle_t handle, Parameters... arguments, void* /*workspace*/) {
    const Routine routine(handle);
    routine.run(kJob(routine, arguments...));
  }
};

bool computes() { return called().name().find('_') == std::string_view::npos; }

// Only the call that computes reads the scalars, so the others take the host's and the device's alike.
Operand factor(const Routine& routine, std::string_view name, const void* value, cudaDataType type) {
  if (computes()) return routine.scalar(name, value, element_type(type));
  check_present(name, value);
  return {};
}

Job product_with_dense(const Routine& routine, const void* alpha, const Stored& a, const Operand& b, const void* beta,
                       const Operand& c, cudaDataType compute) {
  check_shape(b.name, b.rows(), b.columns(), a.columns(), c.columns());
  check_shape(c.name, c.rows(), c.columns(), a.rows(), b.columns());
  return sparse::dense_product(factor(routine, "alpha", alpha, compute), a, b, factor(routine, "beta", beta, compute),
                               c);
}

Job spmv(const Routine& routine, cusparseOperation_t on_a, const void* alpha, const void* matrix, const void* vector,
         const void* beta, const void* result, cudaDataType compute, int algorithm) {
  const SparseMatrix& a = object_at<SparseMatrix>(matrix);
  const Dense &x = object_at<DenseVector>(vector), &y = object_at<DenseVector>(result);
  check_spmv(a, x, y, {on_a, CUSPARSE_OPERATION_NON_TRANSPOSE, compute, algorithm});
  require_supported(!computes() || a.format != CUSPARSE_FORMAT_BSR || a.block_rows > 1, "a block has one element");
  return product_with_dense(routine, alpha, applied(on_a, a.stored(kA)), x.operand("x"), beta, y.operand("y"), compute);
}

void run_spmv(cusparseHandle_t handle, cusparseOperation_t on_a, const void* alpha, const void* a, const void* x,
              const void* beta, const void* y, cudaDataType compute, int algorithm, void* workspace) {
  const Routine routine(handle);
  Job job = spmv(routine, on_a, alpha, a, x, beta, y, compute, algorithm);
  const cusparseFormat_t format = object_at<SparseMatrix>(a).format;
  if (format != CUSPARSE_FORMAT_BSR && format != CUSPARSE_FORMAT_SLICED_ELLPACK)
    check_present("the workspace", workspace);
  routine.run(std::move(job));
}

Job spmm(const Routine& routine, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
         const void* left, const void* right, const void* beta, const void* result, cudaDataType compute,
         int algorithm) {
  const SparseMatrix& a = object_at<SparseMatrix>(left);
  const Dense &b = object_at<DenseMatrix>(right), &c = object_at<DenseMatrix>(result);
  check_spmm(a, b, c, {on_a, on_b, compute, algorithm});
  Job job = product_with_dense(routine, alpha, applied(on_a, a.stored(kA)), applied(on_b, b.operand("B")), beta,
                               c.operand("C"), compute);
  job.batch = c.batch;
  return job;
}

Job sddmm(const Routine& routine, cusparseOperation_t on_a, cusparseOperation_t on_b, const void* alpha,
          const void* left, const void* right, const void* beta, const void* result, cudaDataType compute,
          int algorithm) {
  const Dense &dense_a = object_at<DenseMatrix>(left), &dense_b = object_at<DenseMatrix>(right);
  const SparseMatrix& sparse_c = object_at<SparseMatrix>(result);
  check_sddmm(dense_a, dense_b, sparse_c, {on_a, on_b, compute, algorithm});
  const Operand a = applied(on_a, dense_a.operand("A")), b = applied(on_b, dense_b.operand("B"));
  const Stored c = sparse_c.stored(kC);
  check_shape("A", a.rows(), a.columns(), c.rows(), a.columns());
  check_shape("B", b.rows(), b.columns(), a.columns(), c.columns());
  Job job = sparse::sampled_product(factor(routine, "alpha", alpha, compute), a, b,
                                    factor(routine, "beta", beta, compute), c);
  job.batch = sparse_c.batch;
  return job;
}

std::pair<Stored, Operand> dot_operands(cusparseOperation_t on_x, const void* sparse, const void* dense,
                                        cudaDataType compute) {
  const SparseVector& x = object_at<SparseVector>(sparse);
  const Dense& y = object_at<DenseVector>(dense);

  check_shape("y", y.rows, 1, x.size, 1);
  check_spvv(on_x, x.type, y.type, compute);
  return {x.stored().transposed(on_x == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE), y.operand("y")};
}

void size_spvv(cusparseHandle_t handle, cusparseOperation_t on_x, const void* x, const void* y, const void* /*result*/,
               cudaDataType compute, size_t* bytes) {
  object_at<Library>(handle);
  dot_operands(on_x, x, y, compute);
  out(bytes) = kWorkspaceBytes;
}

void spvv(cusparseHandle_t handle, cusparseOperation_t on_x, const void* sparse, const void* dense, void* result,
          cudaDataType compute, void* /*workspace*/) {
  Routine routine(handle);
  const auto [x, y] = dot_operands(on_x, sparse, dense, compute);
  routine.run_or_capture(sparse::dense_product(Operand::constant(1), x, y, Operand::constant(0),
                                               routine.result("the result", result, element_type(compute))));
}

// x is a matrix of one column, and is multiplied by 1.
void axpby(cusparseHandle_t handle, const void* alpha, const void* sparse, const void* beta, const void* dense) {
  const Routine routine(handle);
  const SparseVector& x = object_at<SparseVector>(sparse);
  const Dense& y = object_at<DenseVector>(dense);
  check_shape("y", y.rows, 1, x.size, 1);
  const Type compute = check_vectors(x.type, y.type);
  const blas::Complex one = 1;
  routine.run(sparse::dense_product(routine.scalar("alpha", alpha, compute), x.stored(),
                                    Operand::on_host({Number::kFp64, compute.is_complex}, 1, &one),
                                    routine.scalar("beta", beta, compute), y.operand("y")));
}

void rot(cusparseHandle_t handle, const void* cosine, const void* sine, const void* sparse, const void* dense) {
  const Routine routine(handle);
  const SparseVector& x = object_at<SparseVector>(sparse);
  const Dense& y = object_at<DenseVector>(dense);
  check_shape("y", y.rows, 1, x.size, 1);
  const Type compute = check_vectors(x.type, y.type);
  routine.run(sparse::rotation(routine.scalar("c", cosine, compute), routine.scalar("s", sine, compute), x.stored(),
                               y.operand("y")));
}

// It is computed transposed, so that the sparse operand comes first.
void gemvi(cusparseHandle_t handle, cusparseOperation_t on_a, i64 m, i64 n, const void* alpha, const void* matrix,
           i64 leading, i64 count, const void* values, const int* indices, const void* beta, void* y,
           cusparseIndexBase_t base, void* /*workspace*/) {
  const Routine routine(handle);
  check_choice("the operation", on_a, CUSPARSE_OPERATION_TRANSPOSE);
  const Operand a = applied(on_a, column_major("A", matrix, m, n, leading));
  Stored x = csr(kX, a.columns(), 1, count, values, nullptr, indices, base);
  x.format = Stored::Format::kVector;
  routine.run(sparse::dense_product(routine.scalar("alpha", alpha), x.transposed(), a.transposed(),
                                    routine.scalar("beta", beta),
                                    Operand::vector("y", called().type, y, a.rows()).transposed()));
}

void check_blocks(cusparseOperation_t on_a, i64 side) {
  require_valid(on_a == CUSPARSE_OPERATION_NON_TRANSPOSE && side > 1, "A is transposed, or a block has one element");
}

void bsrmm(cusparseHandle_t handle, cusparseDirection_t direction, cusparseOperation_t on_a, cusparseOperation_t on_b,
           i64 block_rows, i64 n, i64 block_columns, i64 count, const void* alpha, cusparseMatDescr_t description,
           const void* values, const int* offsets, const int* indices, i64 side, const void* right, i64 ldb,
           const void* beta, void* result, i64 ldc) {
  const Routine routine(handle);
  const Stored a = in_blocks(csr(kA, block_rows, block_columns, count, values, offsets, indices, description),
                             direction, side, side);
  check_blocks(on_a, side);
  require_valid(on_b != CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE, "B is to be conjugated");
  const Operand b =
      applied(on_b, on_b == CUSPARSE_OPERATION_NON_TRANSPOSE ? column_major("B", right, a.columns(), n, ldb)
                                                             : column_major("B", right, n, a.columns(), ldb));
  routine.run(sparse::dense_product(routine.scalar("alpha", alpha), a, b, routine.scalar("beta", beta),
                                    column_major("C", result, a.rows(), n, ldc)));
}

void bsrmv(cusparseHandle_t handle, cusparseDirection_t direction, cusparseOperation_t on_a, i64 block_rows,
           i64 block_columns, i64 count, const void* alpha, cusparseMatDescr_t description, const void* values,
           const int* offsets, const int* indices, i64 side, const void* x, const void* beta, void* y) {
  const Routine routine(handle);
  const Stored a = in_blocks(csr(kA, block_rows, block_columns, count, values, offsets, indices, description),
                             direction, side, side);
  check_blocks(on_a, side);
  routine.run(sparse::dense_product(routine.scalar("alpha", alpha), a,
                                    Operand::vector("x", called().type, x, a.columns()), routine.scalar("beta", beta),
                                    Operand::vector("y", called().type, y, a.rows())));
}

}  // namespace

WG_LIBRARY(cusparseSpMV_bufferSize, Phases<spmv>::size);
WG_LIBRARY(cusparseSpMV_preprocess, Phases<spmv>::prepare);
WG_LIBRARY(cusparseSpMV, run_spmv);
WG_LIBRARY(cusparseSpMM_bufferSize, Phases<spmm>::size);
WG_LIBRARY(cusparseSpMM_preprocess, Phases<spmm>::prepare);
WG_LIBRARY(cusparseSpMM, Phases<spmm>::run);
WG_LIBRARY(cusparseSDDMM_bufferSize, Phases<sddmm>::size);
WG_LIBRARY(cusparseSDDMM_preprocess, Phases<sddmm>::prepare);
WG_LIBRARY(cusparseSDDMM, Phases<sddmm>::run);
WG_LIBRARY(cusparseSpVV_bufferSize, size_spvv);
WG_LIBRARY(cusparseSpVV, spvv);
WG_LIBRARY(cusparseAxpby, axpby);
WG_LIBRARY(cusparseRot, rot);

WG_SIZING_TYPES(gemvi_bufferSize);
WG_SPARSE_TYPES(gemvi, gemvi);
WG_SPARSE_TYPES(bsrmm, bsrmm);
WG_SPARSE_TYPES(bsrmv, bsrmv);

}  // namespace wg::api::cusparse
