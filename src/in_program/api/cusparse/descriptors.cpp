// Those of vectors and dense matrices.
#include "in_program/api/cusparse/descriptors.h"

namespace wg::api::cusparse {
namespace {

void create_sparse_vector(void* handle, i64 size, i64 count, const void* indices, const void* values,
                          cusparseIndexType_t index_type, cusparseIndexBase_t base, cudaDataType type) {
  check_indices(index_type, base, {size, count});
  require_valid(count <= size, "there are more entries than elements");
  check_array("the indices", indices, integer_type(index_type).bytes());
  check_values(values, type);
  publish(handle,
          SparseVector{size, count, const_cast<void*>(indices), const_cast<void*>(values), index_type, base, type});
}

template <class Pointer>
void get_sparse_vector(const void* handle, i64* size, i64* count, Pointer* indices, Pointer* values,
                       cusparseIndexType_t* index_type, cusparseIndexBase_t* base, cudaDataType* type) {
  const SparseVector& x = object_at<SparseVector>(handle);
  give(std::tuple(size, count, indices, values, index_type, base, type), x.size, x.count, x.indices, x.values,
       x.index_type, x.base, x.type);
}

void get_base(const void* handle, cusparseIndexBase_t* base) { out(base) = object_at<SparseVector>(handle).base; }

void create_dense_vector(void* handle, i64 size, const void* values, cudaDataType type) {
  check_sizes({size});
  check_values(values, type);
  publish(handle, DenseVector{{size, 1, size, const_cast<void*>(values), type}});
}

template <class Pointer>
void get_dense_vector(const void* handle, i64* size, Pointer* values, cudaDataType* type) {
  const DenseVector& x = object_at<DenseVector>(handle);
  give(std::tuple(size, values, type), x.rows, x.values, x.type);
}

void create_dense_matrix(void* handle, i64 rows, i64 columns, i64 leading, const void* values, cudaDataType type,
                         cusparseOrder_t order) {
  check_sizes({rows, columns});
  check_choice("the order", order, CUSPARSE_ORDER_ROW, CUSPARSE_ORDER_COL);
  if (const i64 least = order == CUSPARSE_ORDER_COL ? rows : columns; leading < least)
    refuse(CUSPARSE_STATUS_INVALID_VALUE, text("the leading dimension is {}, and must be at least {}", leading, least));
  check_values(values, type);
  publish(handle, DenseMatrix{{rows, columns, leading, const_cast<void*>(values), type, order}});
}

template <class Pointer>
void get_dense_matrix(const void* handle, i64* rows, i64* columns, i64* leading, Pointer* values, cudaDataType* type,
                      cusparseOrder_t* order) {
  const DenseMatrix& a = object_at<DenseMatrix>(handle);
  give(std::tuple(rows, columns, leading, values, type, order), a.rows, a.columns, a.leading, a.values, a.type,
       a.order);
}

void set_dense_batch(const void* handle, int batch, i64 stride) {
  DenseMatrix& a = object_at<DenseMatrix>(handle);
  check_stride(batch, stride, i128{a.leading} * (a.order == CUSPARSE_ORDER_COL ? a.columns : a.rows));
  a.batch = batch;
  a.batch_stride = stride;
}

void get_batch(const void* handle, int* batch, i64* stride) {
  const DenseMatrix& a = object_at<DenseMatrix>(handle);
  give(std::tuple(batch, stride), a.batch, a.batch_stride);
}

}  // namespace

Operand Dense::operand(std::string_view name) const {
  const Type element = element_type(type);
  const Operand one = order == CUSPARSE_ORDER_COL
                          ? Operand::matrix(name, element, values, rows, columns, leading)
                          : Operand::matrix(name, element, values, columns, rows, leading).transposed();
  return one.strided(batch == 1 ? 0 : batch_stride);
}

Stored SparseVector::stored() const {
  require_wide(index_type);
  return {.format = Stored::Format::kVector,
          .stored_rows = size,
          .stored_columns = 1,
          .count = count,
          .base = base,
          .inner = Operand::vector(kX.indices, integer_type(index_type), indices, count),
          .values = Operand::vector(kX.values, element_type(type), values, count)};
}

void check_indices(cusparseIndexType_t type, cusparseIndexBase_t base, std::initializer_list<i64> sizes) {
  check_sizes(sizes);
  check_choice("the type of the indices", type, CUSPARSE_INDEX_64I, CUSPARSE_INDEX_16U);
  check_choice("the index base", base, CUSPARSE_INDEX_BASE_ONE);
  require_valid(std::max(sizes) <= (type == CUSPARSE_INDEX_64I ? kLargestSize : INT_MAX - int{base}),
                "a size is too large for the type of the indices");
}

void check_array(std::string_view name, const void* pointer, u32 alignment) {
  if (address_of(pointer) % alignment != 0)
    refuse(CUSPARSE_STATUS_INVALID_VALUE, text("the pointer to {} is not a multiple of {}", name, alignment));
}

void check_values(const void* values, cudaDataType type) {
  check_array("the values", values, element_type(type).bytes());
}

void check_stride(int batch, i64 stride, i128 elements) {
  require_valid(batch > 0, "the batch is empty");
  require_valid(stride == 0 || stride >= elements, "the members of the batch overlap");
}

void require_wide(cusparseIndexType_t type) {
  require_supported(type != CUSPARSE_INDEX_16U, "the indices have 16 bits");
}

Type integer_type(cusparseIndexType_t type) { return type == CUSPARSE_INDEX_64I ? kInt64 : kInt32; }

void check_shape(std::string_view name, i64 rows, i64 columns, i64 needed_rows, i64 needed_columns) {
  if (rows == needed_rows && columns == needed_columns) return;
  refuse(CUSPARSE_STATUS_INVALID_VALUE,
         text("{} is {} by {}, and must be {} by {}", name, rows, columns, needed_rows, needed_columns));
}

WG_LIBRARY(cusparseCreateSpVec, create_sparse_vector);
WG_LIBRARY(cusparseCreateConstSpVec, create_sparse_vector);
WG_LIBRARY(cusparseDestroySpVec, destroy<SparseVector>);
WG_LIBRARY(cusparseSpVecGet, get_sparse_vector<void*>);
WG_LIBRARY(cusparseConstSpVecGet, get_sparse_vector<const void*>);
WG_LIBRARY(cusparseSpVecGetIndexBase, get_base);
WG_LIBRARY(cusparseSpVecGetValues, (get_values<SparseVector, void*>));
WG_LIBRARY(cusparseConstSpVecGetValues, (get_values<SparseVector, const void*>));
WG_LIBRARY(cusparseSpVecSetValues, set_values<SparseVector>);

WG_LIBRARY(cusparseCreateDnVec, create_dense_vector);
WG_LIBRARY(cusparseCreateConstDnVec, create_dense_vector);
WG_LIBRARY(cusparseDestroyDnVec, destroy<DenseVector>);
WG_LIBRARY(cusparseDnVecGet, get_dense_vector<void*>);
WG_LIBRARY(cusparseConstDnVecGet, get_dense_vector<const void*>);
WG_LIBRARY(cusparseDnVecGetValues, (get_values<DenseVector, void*>));
WG_LIBRARY(cusparseConstDnVecGetValues, (get_values<DenseVector, const void*>));
WG_LIBRARY(cusparseDnVecSetValues, set_values<DenseVector>);

WG_LIBRARY(cusparseCreateDnMat, create_dense_matrix);
WG_LIBRARY(cusparseCreateConstDnMat, create_dense_matrix);
WG_LIBRARY(cusparseDestroyDnMat, destroy<DenseMatrix>);
WG_LIBRARY(cusparseDnMatGet, get_dense_matrix<void*>);
WG_LIBRARY(cusparseConstDnMatGet, get_dense_matrix<const void*>);
WG_LIBRARY(cusparseDnMatGetValues, (get_values<DenseMatrix, void*>));
WG_LIBRARY(cusparseConstDnMatGetValues, (get_values<DenseMatrix, const void*>));
WG_LIBRARY(cusparseDnMatSetValues, set_values<DenseMatrix>);
WG_LIBRARY(cusparseDnMatSetStridedBatch, set_dense_batch);
WG_LIBRARY(cusparseDnMatGetStridedBatch, get_batch);

}  // namespace wg::api::cusparse
