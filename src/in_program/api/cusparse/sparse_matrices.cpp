// The descriptors of sparse matrices, in each format.
#include "in_program/api/cusparse/descriptors.h"

namespace wg::api::cusparse {
namespace {

void point(SparseMatrix& a, const void* outer, const void* inner, const void* values) {
  check_array("the offsets or rows", outer, integer_type(a.outer_type).bytes());
  check_array("the indices", inner, integer_type(a.inner_type).bytes());
  check_values(values, a.type);
  a.outer = const_cast<void*>(outer);
  a.inner = const_cast<void*>(inner);
  a.values = const_cast<void*>(values);
}

SparseMatrix checked(cusparseFormat_t format, i64 rows, i64 columns, i64 count, const void* outer, const void* inner,
                     const void* values, cusparseIndexType_t outer_type, cusparseIndexType_t inner_type,
                     cusparseIndexBase_t base, cudaDataType type) {
  check_indices(outer_type, base, {count});
  check_indices(inner_type, base, {rows, columns});
  require_supported(outer_type == inner_type, "its offsets and its indices have different types");
  require_valid(count <= i128{rows} * columns, "there are more entries than elements");
  SparseMatrix a{format, rows, columns, count, nullptr, nullptr, nullptr, outer_type, inner_type, base, type};
  point(a, outer, inner, values);
  return a;
}

SparseMatrix& in_format(const void* handle, cusparseFormat_t format) {
  SparseMatrix& a = object_at<SparseMatrix>(handle);
  require_valid(a.format == format, "the matrix has another format");
  return a;
}

template <cusparseFormat_t kFormat>
void create_compressed(void* handle, i64 rows, i64 columns, i64 count, const void* offsets, const void* indices,
                       const void* values, cusparseIndexType_t offset_type, cusparseIndexType_t index_type,
                       cusparseIndexBase_t base, cudaDataType type) {
  publish(handle,
          checked(kFormat, rows, columns, count, offsets, indices, values, offset_type, index_type, base, type));
}

void create_coo(void* handle, i64 rows, i64 columns, i64 count, const void* row_indices, const void* column_indices,
                const void* values, cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type) {
  publish(handle, checked(CUSPARSE_FORMAT_COO, rows, columns, count, row_indices, column_indices, values, index_type,
                          index_type, base, type));
}

void create_bsr(void* handle, i64 rows, i64 columns, i64 count, i64 block_rows, i64 block_columns, const void* offsets,
                const void* indices, const void* values, cusparseIndexType_t offset_type,
                cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type, cusparseOrder_t order) {
  SparseMatrix a =
      checked(CUSPARSE_FORMAT_BSR, rows, columns, count, offsets, indices, values, offset_type, index_type, base, type);
  check_choice("the order", order, CUSPARSE_ORDER_ROW, CUSPARSE_ORDER_COL);
  require_valid(block_rows > 0 && block_rows == block_columns, "its blocks are empty, or not square");
  require_valid(std::max({i128{rows} * block_rows, i128{columns} * block_columns, i128{block_rows} * block_columns}) <=
                        kLargestSize &&
                    count <= kLargestSize / (block_rows * block_columns),
                "the blocks are too large");
  a.block_rows = block_rows;
  a.block_columns = block_columns;
  a.block_order = order;
  publish(handle, a);
}

void create_blocked_ell(void* handle, i64 rows, i64 columns, i64 side, i64 ell_columns, const void* indices,
                        const void* values, cusparseIndexType_t index_type, cusparseIndexBase_t base,
                        cudaDataType type) {
  check_sizes({rows, columns, ell_columns});
  require_valid(side > 0 && rows % side == 0 && columns % side == 0 && ell_columns % side == 0,
                "a size is no multiple of the blocks'");
  require_valid(ell_columns <= columns, "it has more columns of values than columns");
  require_valid(i128{rows} * columns <= kLargestSize / side, "the matrix is too large");
  SparseMatrix a = checked(CUSPARSE_FORMAT_BLOCKED_ELL, rows, columns, 0, nullptr, indices, values, index_type,
                           index_type, base, type);
  a.block_rows = a.block_columns = side;
  a.ell_columns = ell_columns;
  publish(handle, a);
}

void create_sliced_ell(void* handle, i64 rows, i64 columns, i64 count, i64 padded_count, i64 slice_rows,
                       const void* offsets, const void* indices, const void* values, cusparseIndexType_t offset_type,
                       cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type) {
  SparseMatrix a = checked(CUSPARSE_FORMAT_SLICED_ELLPACK, rows, columns, count, offsets, indices, values, offset_type,
                           index_type, base, type);
  check_indices(offset_type, base, {padded_count, slice_rows});
  require_valid(padded_count >= count, "the arrays are too short for the entries");
  a.slice_rows = slice_rows;
  a.padded_count = padded_count;
  publish(handle, a);
}

template <cusparseFormat_t kFormat, class Pointer>
void get_compressed(const void* handle, i64* rows, i64* columns, i64* count, Pointer* outer, Pointer* inner,
                    Pointer* values, cusparseIndexType_t* outer_type, cusparseIndexType_t* inner_type,
                    cusparseIndexBase_t* base, cudaDataType* type) {
  const SparseMatrix& a = in_format(handle, kFormat);
  give(std::tuple(rows, columns, count, outer, inner, values, outer_type, inner_type, base, type), a.rows, a.columns,
       a.count, a.outer, a.inner, a.values, a.outer_type, a.inner_type, a.base, a.type);
}

template <class Pointer>
void get_coo(const void* handle, i64* rows, i64* columns, i64* count, Pointer* outer, Pointer* inner, Pointer* values,
             cusparseIndexType_t* index_type, cusparseIndexBase_t* base, cudaDataType* type) {
  get_compressed<CUSPARSE_FORMAT_COO>(handle, rows, columns, count, outer, inner, values, index_type, index_type, base,
                                      type);
}

template <class Pointer>
void get_blocked_ell(const void* handle, i64* rows, i64* columns, i64* side, i64* ell_columns, Pointer* indices,
                     Pointer* values, cusparseIndexType_t* index_type, cusparseIndexBase_t* base, cudaDataType* type) {
  const SparseMatrix& a = in_format(handle, CUSPARSE_FORMAT_BLOCKED_ELL);
  give(std::tuple(rows, columns, side, ell_columns, indices, values, index_type, base, type), a.rows, a.columns,
       a.block_rows, a.ell_columns, a.inner, a.values, a.inner_type, a.base, a.type);
}

template <auto kMember, class Value>
void get(const void* handle, Value* value) {
  out(value) = object_at<SparseMatrix>(handle).*kMember;
}

void get_size(const void* handle, i64* rows, i64* columns, i64* count) {
  const SparseMatrix& a = object_at<SparseMatrix>(handle);
  const i64 side = a.block_rows;
  const std::tuple places(rows, columns, count);
  // The card's library gives this for Blocked-ELL, though it counts nothing.
  if (a.format == CUSPARSE_FORMAT_BLOCKED_ELL) return give(places, a.rows, a.columns, a.rows * a.columns * side);
  give(places, a.rows * side, a.columns * side, a.count * side * side);
}

template <cusparseFormat_t kFormat>
void set_pointers(const void* handle, void* outer, void* inner, void* values) {
  point(in_format(handle, kFormat), outer, inner, values);
}

void set_batch(SparseMatrix& a, int batch, i64 outer_stride, i64 inner_stride, i64 values_stride) {
  check_stride(batch, outer_stride, a.format == CUSPARSE_FORMAT_COO ? a.count : a.rows + 1);
  check_stride(batch, inner_stride, a.count);
  check_stride(batch, values_stride, a.count * a.block_rows * a.block_columns);
  a.batch = batch;
  a.outer_stride = outer_stride;
  a.inner_stride = inner_stride;
  a.values_stride = values_stride;
}

void set_bsr_batch(const void* handle, int batch, i64 offsets_stride, i64 indices_stride, i64 values_stride) {
  set_batch(in_format(handle, CUSPARSE_FORMAT_BSR), batch, offsets_stride, indices_stride, values_stride);
}

// It serves for CSC too.
void set_csr_batch(const void* handle, int batch, i64 offsets_stride, i64 stride) {
  SparseMatrix& a = object_at<SparseMatrix>(handle);
  set_batch(a.format == CUSPARSE_FORMAT_CSC ? a : in_format(handle, CUSPARSE_FORMAT_CSR), batch, offsets_stride, stride,
            stride);
}

void set_coo_batch(const void* handle, int batch, i64 stride) {
  set_batch(in_format(handle, CUSPARSE_FORMAT_COO), batch, stride, stride, stride);
}

void check_attribute(cusparseSpMatAttribute_t attribute, const void* data, size_t bytes) {
  check_choice("the attribute", attribute, CUSPARSE_SPMAT_DIAG_TYPE);
  require_valid(data != nullptr && bytes == sizeof(int), "the attribute's data is null, or not of its size");
}

void get_attribute(const void* handle, cusparseSpMatAttribute_t attribute, void* data, size_t bytes) {
  const SparseMatrix& a = object_at<SparseMatrix>(handle);
  check_attribute(attribute, data, bytes);
  store(data, attribute == CUSPARSE_SPMAT_FILL_MODE ? a.fill : a.diagonal);
}

void set_attribute(const void* handle, cusparseSpMatAttribute_t attribute, const void* data, size_t bytes) {
  SparseMatrix& a = object_at<SparseMatrix>(handle);
  check_attribute(attribute, data, bytes);
  (attribute == CUSPARSE_SPMAT_FILL_MODE ? a.fill : a.diagonal) = load<int>(data);
}

}  // namespace

Stored SparseMatrix::stored(const Names& names) const {
  require_wide(inner_type);
  require_valid(slice_rows > 0, "a slice has no rows");
  const auto array = [&](std::string_view name, Type element, const void* first, i64 stride) {
    return Operand::vector(name, element, first, count).strided(batch == 1 ? 0 : stride);
  };
  Stored a{.stored_rows = rows,
           .stored_columns = columns,
           .count = count,
           .base = base,
           .outer = array(format == CUSPARSE_FORMAT_COO ? names.rows : names.offsets, integer_type(outer_type), outer,
                          outer_stride),
           .inner = array(names.indices, integer_type(inner_type), inner, inner_stride),
           .values = array(names.values, element_type(type), values, values_stride),
           .block_rows = block_rows,
           .block_columns = block_columns,
           .has_blocks_by_row = block_order == CUSPARSE_ORDER_ROW,
           .slice_rows = slice_rows};
  switch (format) {
    case CUSPARSE_FORMAT_CSR:
    case CUSPARSE_FORMAT_BSR: break;
    case CUSPARSE_FORMAT_CSC: a.format = Stored::Format::kCsc; break;
    case CUSPARSE_FORMAT_COO: a.format = Stored::Format::kCoo; break;
    case CUSPARSE_FORMAT_BLOCKED_ELL:
      a.format = Stored::Format::kBlockedEll;
      a.stored_rows /= block_rows;
      a.stored_columns /= block_columns;
      a.count = a.stored_rows * (ell_columns / block_columns);
      break;
    case CUSPARSE_FORMAT_SLICED_ELLPACK:
      a.format = Stored::Format::kSlicedEll;
      a.count = padded_count;
      break;
  }
  return a;
}

WG_LIBRARY(cusparseCreateCsr, create_compressed<CUSPARSE_FORMAT_CSR>);
WG_LIBRARY(cusparseCreateConstCsr, create_compressed<CUSPARSE_FORMAT_CSR>);
WG_LIBRARY(cusparseCreateCsc, create_compressed<CUSPARSE_FORMAT_CSC>);
WG_LIBRARY(cusparseCreateConstCsc, create_compressed<CUSPARSE_FORMAT_CSC>);
WG_LIBRARY(cusparseCreateCoo, create_coo);
WG_LIBRARY(cusparseCreateConstCoo, create_coo);
WG_LIBRARY(cusparseCreateBsr, create_bsr);
WG_LIBRARY(cusparseCreateConstBsr, create_bsr);
WG_LIBRARY(cusparseCreateBlockedEll, create_blocked_ell);
WG_LIBRARY(cusparseCreateConstBlockedEll, create_blocked_ell);
WG_LIBRARY(cusparseCreateSlicedEll, create_sliced_ell);
WG_LIBRARY(cusparseCreateConstSlicedEll, create_sliced_ell);
WG_LIBRARY(cusparseDestroySpMat, destroy<SparseMatrix>);

WG_LIBRARY(cusparseCsrGet, (get_compressed<CUSPARSE_FORMAT_CSR, void*>));
WG_LIBRARY(cusparseConstCsrGet, (get_compressed<CUSPARSE_FORMAT_CSR, const void*>));
WG_LIBRARY(cusparseCscGet, (get_compressed<CUSPARSE_FORMAT_CSC, void*>));
WG_LIBRARY(cusparseConstCscGet, (get_compressed<CUSPARSE_FORMAT_CSC, const void*>));
WG_LIBRARY(cusparseCooGet, get_coo<void*>);
WG_LIBRARY(cusparseConstCooGet, get_coo<const void*>);
WG_LIBRARY(cusparseBlockedEllGet, get_blocked_ell<void*>);
WG_LIBRARY(cusparseConstBlockedEllGet, get_blocked_ell<const void*>);
WG_LIBRARY(cusparseSpMatGetFormat, (get<&SparseMatrix::format, cusparseFormat_t>));
WG_LIBRARY(cusparseSpMatGetIndexBase, (get<&SparseMatrix::base, cusparseIndexBase_t>));
WG_LIBRARY(cusparseSpMatGetStridedBatch, (get<&SparseMatrix::batch, int>));
WG_LIBRARY(cusparseSpMatGetValues, (get_values<SparseMatrix, void*>));
WG_LIBRARY(cusparseConstSpMatGetValues, (get_values<SparseMatrix, const void*>));
WG_LIBRARY(cusparseSpMatGetSize, get_size);
WG_LIBRARY(cusparseSpMatGetAttribute, get_attribute);

WG_LIBRARY(cusparseSpMatSetValues, set_values<SparseMatrix>);
WG_LIBRARY(cusparseSpMatSetAttribute, set_attribute);
WG_LIBRARY(cusparseCsrSetPointers, set_pointers<CUSPARSE_FORMAT_CSR>);
WG_LIBRARY(cusparseCscSetPointers, set_pointers<CUSPARSE_FORMAT_CSC>);
WG_LIBRARY(cusparseCooSetPointers, set_pointers<CUSPARSE_FORMAT_COO>);
WG_LIBRARY(cusparseCsrSetStridedBatch, set_csr_batch);
WG_LIBRARY(cusparseCooSetStridedBatch, set_coo_batch);
WG_LIBRARY(cusparseBsrSetStridedBatch, set_bsr_batch);

}  // namespace wg::api::cusparse
