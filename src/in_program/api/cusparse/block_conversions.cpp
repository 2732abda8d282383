// Conversions between CSR and BSR.
#include "in_program/api/cusparse/routine.h"
#include "in_program/sparse/conversions.h"

namespace wg::api::cusparse {
namespace {

using Direction = cusparseDirection_t;

// BSR that covers a matrix, with padding at its far edges.
Stored covering(const Stored& a, Direction direction, i64 height, i64 width, cusparseMatDescr_t description,
                void* values, int* offsets, int* indices) {
  Stored c = in_blocks(csr(kC, 0, 0, 0, values, offsets, indices, description), direction, height, width);
  c.stored_rows = (a.rows() + height - 1) / height;
  c.stored_columns = (a.columns() + width - 1) / width;
  return c;
}

void count_blocks(cusparseHandle_t handle, Direction direction, i64 m, i64 n, cusparseMatDescr_t a, const int* offsets,
                  const int* indices, cusparseMatDescr_t c, int* c_offsets, i64 height, i64 width, int* total,
                  void* /*workspace*/) {
  Routine routine(handle);
  const Stored from = uncounted(csr(kA, m, n, 0, nullptr, offsets, indices, a));
  routine.run(sparse::convert(from, covering(from, direction, height, width, c, nullptr, c_offsets, nullptr),
                              sparse::kOffsets, routine.result("the total", total, kInt32)));
}

void count_squares(cusparseHandle_t handle, Direction direction, i64 m, i64 n, cusparseMatDescr_t a, const int* offsets,
                   const int* indices, i64 side, cusparseMatDescr_t c, int* c_offsets, int* total) {
  count_blocks(handle, direction, m, n, a, offsets, indices, c, c_offsets, side, side, total, nullptr);
}

void to_blocks(cusparseHandle_t handle, Direction direction, i64 m, i64 n, cusparseMatDescr_t a, const void* values,
               const int* offsets, const int* indices, cusparseMatDescr_t c, void* c_values, int* c_offsets,
               int* c_indices, i64 height, i64 width, void* /*workspace*/) {
  const Routine routine(handle);
  const Stored from = uncounted(csr(kA, m, n, 0, values, offsets, indices, a));
  routine.run(sparse::convert(from, covering(from, direction, height, width, c, c_values, c_offsets, c_indices),
                              {.indices = true, .values = true}));
}

void to_squares(cusparseHandle_t handle, Direction direction, i64 m, i64 n, cusparseMatDescr_t a, const void* values,
                const int* offsets, const int* indices, i64 side, cusparseMatDescr_t c, void* c_values, int* c_offsets,
                int* c_indices) {
  to_blocks(handle, direction, m, n, a, values, offsets, indices, c, c_values, c_offsets, c_indices, side, side,
            nullptr);
}

void from_blocks(cusparseHandle_t handle, Direction direction, i64 rows, i64 columns, cusparseMatDescr_t a,
                 const void* values, const int* offsets, const int* indices, i64 height, i64 width,
                 cusparseMatDescr_t c, void* c_values, int* c_offsets, int* c_indices) {
  const Routine routine(handle);
  const Stored from =
      in_blocks(uncounted(csr(kA, rows, columns, 0, values, offsets, indices, a)), direction, height, width);
  routine.run(sparse::convert(from, csr(kC, from.rows(), from.columns(), 0, c_values, c_offsets, c_indices, c),
                              sparse::kEverything));
}

void from_squares(cusparseHandle_t handle, Direction direction, i64 rows, i64 columns, cusparseMatDescr_t a,
                  const void* values, const int* offsets, const int* indices, i64 side, cusparseMatDescr_t c,
                  void* c_values, int* c_offsets, int* c_indices) {
  from_blocks(handle, direction, rows, columns, a, values, offsets, indices, side, side, c, c_values, c_offsets,
              c_indices);
}

}  // namespace

WG_LIBRARY(cusparseXcsr2bsrNnz, count_squares);
WG_SPARSE_TYPES(csr2bsr, to_squares);
WG_SPARSE_TYPES(bsr2csr, from_squares);
WG_SIZING_TYPES(csr2gebsr_bufferSize);
WG_SIZING_TYPES(csr2gebsr_bufferSizeExt);
WG_LIBRARY(cusparseXcsr2gebsrNnz, count_blocks);
WG_SPARSE_TYPES(csr2gebsr, to_blocks);
WG_SPARSE_TYPES(gebsr2csr, from_blocks);

}  // namespace wg::api::cusparse
