// The legacy conversions between CSR, CSC and COO, the sorts, and the counts of what is not zero.
#include "in_program/sparse/conversions.h"

#include "in_program/api/cusparse/rules.h"

namespace wg::api::cusparse {
namespace {

using Direction = cusparseDirection_t;
using Format = Stored::Format;

void check_transposition(int action, int algorithm) {
  check_choice("the action", action, CUSPARSE_ACTION_NUMERIC);
  check_choice("the algorithm", algorithm, CUSPARSE_CSR2CSC_ALG1, CUSPARSE_CSR2CSC_ALG1);
}

void size_csc(cusparseHandle_t handle, i64 m, i64 n, i64 count, const void* /*values*/, const int* /*offsets*/,
              const int* /*indices*/, void* /*csc_values*/, int* /*csc_offsets*/, int* /*csc_indices*/,
              cudaDataType /*type*/, int action, cusparseIndexBase_t /*base*/, int algorithm, size_t* bytes) {
  object_at<Library>(handle);
  check_sizes({m, n, count});
  check_transposition(action, algorithm);
  out(bytes) = kWorkspaceBytes;
}

void csr_to_csc(cusparseHandle_t handle, i64 m, i64 n, i64 count, const void* values, const int* offsets,
                const int* indices, void* csc_values, int* csc_offsets, int* csc_indices, cudaDataType type, int action,
                cusparseIndexBase_t base, int algorithm, void* /*workspace*/) {
  const Routine routine(handle);
  check_transposition(action, algorithm);
  check_moved(type, type);
  Stored from = csr(kA, m, n, count, values, offsets, indices, base);
  Stored to = csr(kC, m, n, count, csc_values, csc_offsets, csc_indices, base);
  from.values.type = to.values.type = element_type(type);
  to.format = Format::kCsc;
  routine.run(sparse::convert(from, to, {true, true, action == CUSPARSE_ACTION_NUMERIC}));
}

Stored coo(i64 m, i64 n, i64 count, const int* rows, const int* columns, cusparseIndexBase_t base) {
  Stored a = csr(kA, m, n, count, nullptr, nullptr, columns, base);
  a.format = Format::kCoo;
  a.outer = Operand::vector(kA.rows, kInt32, rows, count);
  return a;
}

void coo_to_csr(cusparseHandle_t handle, const int* rows, i64 count, i64 m, int* offsets, cusparseIndexBase_t base) {
  const Routine routine(handle);
  const Stored a = coo(m, 0, count, rows, nullptr, base);
  if (m != 0) routine.run(sparse::rows_to_offsets(a, Operand::vector("the offsets", kInt32, offsets, m + 1)));
}

void csr_to_coo(cusparseHandle_t handle, const int* offsets, i64 count, i64 m, int* rows, cusparseIndexBase_t base) {
  const Routine routine(handle);
  Stored a = csr(kA, m, 0, count, nullptr, offsets, nullptr, base);
  a.format = Format::kOffsetsAlone;
  routine.run(sparse::offsets_to_rows(a, Operand::vector("the rows", kInt32, rows, count)));
}

void identity(cusparseHandle_t handle, i64 n, int* permutation) {
  const Routine routine(handle);
  check_sizes({n});
  routine.run(sparse::identity_permutation(Operand::vector("p", kInt32, permutation, n)));
}

void sort(cusparseHandle_t handle, const Stored& a, int* permutation) {
  const Routine routine(handle);
  if (a.count == 0) return;
  routine.forbid_capture(CUSPARSE_STATUS_INTERNAL_ERROR);
  if (permutation == nullptr) refuse(CUSPARSE_STATUS_INTERNAL_ERROR, "P is null", "pass an array for the permutation");
  routine.run(sparse::sort_indices(a, Operand::vector("P", kInt32, permutation, a.count)));
}

template <bool kByRow>
void sort_coo(cusparseHandle_t handle, i64 m, i64 n, i64 count, int* rows, int* columns, int* permutation,
              void* /*workspace*/) {
  Stored a = coo(m, n, count, rows, columns, CUSPARSE_INDEX_BASE_ZERO);
  if (!kByRow) std::swap(a.outer, a.inner);
  sort(handle, a, permutation);
}

template <bool kByRow>
void sort_compressed(cusparseHandle_t handle, i64 m, i64 n, i64 count, cusparseMatDescr_t description,
                     const int* offsets, int* indices, int* permutation, void* /*workspace*/) {
  sort(handle, csr(kA, kByRow ? m : n, kByRow ? n : m, count, nullptr, offsets, indices, description), permutation);
}

void count_nonzeros(cusparseHandle_t handle, Direction direction, i64 m, i64 n, cusparseMatDescr_t description,
                    const void* matrix, i64 leading, int* counts, int* total) {
  Routine routine(handle);
  check_choice("the direction", direction, CUSPARSE_DIRECTION_COLUMN);
  traits_at(description);
  const Operand whole = column_major("A", matrix, m, n, leading);
  const Operand a = direction == CUSPARSE_DIRECTION_ROW ? whole : whole.transposed();
  routine.run(sparse::count_in_rows(a, Operand::vector("the counts", kInt32, counts, a.rows()),
                                    routine.result("the total", total, kInt32)));
}

// A complex one counts by its real part.
struct Tolerance {
  Tolerance(double real) : value(real) {}
  Tolerance(cuComplex complex) : value(complex.x) {}
  Tolerance(cuDoubleComplex complex) : value(complex.x) {}

  double checked() const {
    require_valid(!(value < 0), "the tolerance is negative");
    return value;
  }

  double value;
};

void count_above_threshold(cusparseHandle_t handle, i64 m, cusparseMatDescr_t description, const void* values,
                           const int* offsets, int* counts, int* total, Tolerance tolerance) {
  Routine routine(handle);
  Stored a = uncounted(csr(kA, m, 0, 0, values, offsets, nullptr, description));
  a.format = Format::kOffsetsAlone;
  routine.run(sparse::count_larger(a, tolerance.checked(), Operand::vector("the counts", kInt32, counts, m),
                                   routine.result("the total", total, kInt32)));
}

void keep_above_threshold(cusparseHandle_t handle, i64 m, i64 n, cusparseMatDescr_t description, const void* values,
                          const int* indices, const int* offsets, i64 count, const int* /*counts*/, void* c_values,
                          int* c_indices, int* c_offsets, Tolerance tolerance) {
  const Routine routine(handle);
  routine.run(sparse::keep_larger(csr(kA, m, n, count, values, offsets, indices, description), tolerance.checked(),
                                  csr(kC, m, n, 0, c_values, c_offsets, c_indices, description)));
}

}  // namespace

WG_LIBRARY(cusparseCsr2cscEx2_bufferSize, size_csc);
WG_LIBRARY(cusparseCsr2cscEx2, csr_to_csc);
WG_LIBRARY(cusparseXcoo2csr, coo_to_csr);
WG_LIBRARY(cusparseXcsr2coo, csr_to_coo);

WG_LIBRARY(cusparseCreateIdentityPermutation, identity);
WG_SIZING(cusparseXcoosort_bufferSizeExt);
WG_LIBRARY(cusparseXcoosortByRow, sort_coo<true>);
WG_LIBRARY(cusparseXcoosortByColumn, sort_coo<false>);
WG_SIZING(cusparseXcsrsort_bufferSizeExt);
WG_LIBRARY(cusparseXcsrsort, sort_compressed<true>);
WG_SIZING(cusparseXcscsort_bufferSizeExt);
WG_LIBRARY(cusparseXcscsort, sort_compressed<false>);

WG_SPARSE_TYPES(nnz, count_nonzeros);
WG_SPARSE_TYPES(nnz_compress, count_above_threshold);
WG_SPARSE_TYPES(csr2csr_compress, keep_above_threshold);

}  // namespace wg::api::cusparse
