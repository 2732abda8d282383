// The generic API's moves between dense and sparse storage.
#include "in_program/api/cusparse/rules.h"
#include "in_program/sparse/conversions.h"

namespace wg::api::cusparse {
namespace {

using Format = Stored::Format;

template <bool kGathers>
void move_elements(cusparseHandle_t handle, const void* from, const void* to) {
  const Routine routine(handle);
  const SparseVector& x = object_at<SparseVector>(kGathers ? to : from);
  const Dense& y = object_at<DenseVector>(kGathers ? from : to);
  check_moved(x.type, y.type);
  check_shape("y", y.rows, 1, x.size, 1);
  routine.run(kGathers ? sparse::gather(y.operand("y"), x.stored()) : sparse::scatter(x.stored(), y.operand("y")));
}

template <bool kIsToDense>
struct DenseConversion {
  DenseConversion(cusparseHandle_t handle, const void* from, const void* to, int algorithm)
      : routine(handle), descriptor(object_at<SparseMatrix>(kIsToDense ? from : to)) {
    const Dense& other = object_at<DenseMatrix>(kIsToDense ? to : from);
    check_choice("the algorithm", algorithm, 0);
    check_conversion(descriptor, other, kIsToDense);
    stored = descriptor.stored(kIsToDense ? kA : kB);
    dense = other.operand(kIsToDense ? "B" : "A");
    check_shape(dense.name, dense.rows(), dense.columns(), stored.rows(), stored.columns());
  }

  static void size(cusparseHandle_t handle, const void* from, const void* to, int algorithm, size_t* bytes) {
    const DenseConversion checked(handle, from, to, algorithm);
    out(bytes) = kWorkspaceBytes;
  }

  Routine routine;
  SparseMatrix& descriptor;
  Stored stored;
  Operand dense;
};

void to_dense(cusparseHandle_t handle, const void* from, const void* to, int algorithm, void* /*workspace*/) {
  const DenseConversion<true> call(handle, from, to, algorithm);
  check_moved(call.descriptor.type, call.descriptor.type);
  call.routine.run(sparse::to_dense(call.stored, call.dense));
}

// Blocked-ELL's pattern is the program's to give. A graph leaves the descriptor's count as it is.
void analyse_dense(cusparseHandle_t handle, const void* from, const void* to, int algorithm, void* /*workspace*/) {
  const DenseConversion<false> call(handle, from, to, algorithm);
  require_supported(call.descriptor.type != CUDA_R_32I, "the values are 32-bit integers");
  if (call.stored.format == Format::kBlockedEll) return;
  const Operand count = Operand::on_host(kInt64, 1);
  blas::Job job = sparse::from_dense(call.dense, call.stored, {.offsets = call.descriptor.outer != nullptr}, count);
  if (call.routine.is_captured()) return call.routine.run(std::move(job));
  call.routine.run_and_wait(std::move(job));
  call.descriptor.count = load<i64>(count.host_bytes->data());
}

void from_dense(cusparseHandle_t handle, const void* from, const void* to, int algorithm, void* /*workspace*/) {
  const DenseConversion<false> call(handle, from, to, algorithm);
  call.routine.run(call.stored.format == Format::kBlockedEll
                       ? sparse::fill_blocked_ell(call.dense, call.stored)
                       : sparse::from_dense(call.dense, call.stored, sparse::kEverything));
}

}  // namespace

WG_LIBRARY(cusparseGather, move_elements<true>);
WG_LIBRARY(cusparseScatter, move_elements<false>);
WG_LIBRARY(cusparseSparseToDense_bufferSize, DenseConversion<true>::size);
WG_LIBRARY(cusparseSparseToDense, to_dense);
WG_LIBRARY(cusparseDenseToSparse_bufferSize, DenseConversion<false>::size);
WG_LIBRARY(cusparseDenseToSparse_analysis, analyse_dense);
WG_LIBRARY(cusparseDenseToSparse_convert, from_dense);

}  // namespace wg::api::cusparse
