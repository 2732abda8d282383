// The generic API's descriptors, and the operands that they stand for.
#pragma once

#include "in_program/api/cusparse/routine.h"

namespace wg::api::cusparse {

// No memory holds so much, and a product of two such sizes is checked before it is made.
constexpr i64 kLargestSize = i64{1} << 60;

struct Dense {
  // Of one member of the batch.
  Operand operand(std::string_view name) const;

  i64 rows = 0, columns = 1, leading = 0;
  void* values = nullptr;
  cudaDataType type = CUDA_R_32F;
  cusparseOrder_t order = CUSPARSE_ORDER_COL;
  int batch = 1;
  i64 batch_stride = 0;
};

struct DenseVector : Dense {
  static constexpr std::string_view kName = "a dense vector's descriptor";
};

struct DenseMatrix : Dense {
  static constexpr std::string_view kName = "a dense matrix's descriptor";
};

struct SparseVector {
  static constexpr std::string_view kName = "a sparse vector's descriptor";

  Stored stored() const;

  i64 size, count;
  void *indices, *values;
  cusparseIndexType_t index_type;
  cusparseIndexBase_t base;
  cudaDataType type;
};

struct SparseMatrix {
  static constexpr std::string_view kName = "a sparse matrix's descriptor";

  Stored stored(const Names& names) const;

  cusparseFormat_t format;
  i64 rows, columns, count;  // BSR's are of blocks.
  // The offsets, or COO's rows; the other indices; the values.
  void *outer, *inner, *values;
  cusparseIndexType_t outer_type, inner_type;
  cusparseIndexBase_t base;
  cudaDataType type;

  i64 block_rows = 1, block_columns = 1;
  cusparseOrder_t block_order = CUSPARSE_ORDER_ROW;
  i64 ell_columns = 0;                   // Of Blocked-ELL.
  i64 slice_rows = 1, padded_count = 0;  // Of sliced ELL.
  int batch = 1;
  i64 outer_stride = 0, inner_stride = 0, values_stride = 0;
  int fill = CUSPARSE_FILL_MODE_LOWER, diagonal = CUSPARSE_DIAG_TYPE_NON_UNIT;
};

// These refuse a descriptor's arguments.
void check_indices(cusparseIndexType_t type, cusparseIndexBase_t base, std::initializer_list<i64> sizes);
// A null array is let through, as it may be set later.
void check_array(std::string_view name, const void* pointer, u32 alignment);
void check_values(const void* values, cudaDataType type);
void check_stride(int batch, i64 stride, i128 elements);

Type integer_type(cusparseIndexType_t type);

// Refuses a routine's operands unless they have this shape.
void check_shape(std::string_view name, i64 rows, i64 columns, i64 needed_rows, i64 needed_columns);

// Descriptors take 16-bit indices, and no routine does.
void require_wide(cusparseIndexType_t type);

// Gives each value through its pointer.
template <class... Places, class... Values>
void give(std::tuple<Places*...> places, const Values&... values) {
  std::apply([&](auto*... place) { (..., (out(place) = values)); }, places);
}

template <class Descriptor, class Pointer>
void get_values(const void* handle, Pointer* values) {
  out(values) = object_at<Descriptor>(handle).values;
}

template <class Descriptor>
void set_values(const void* handle, void* values) {
  Descriptor& descriptor = object_at<Descriptor>(handle);
  check_values(values, descriptor.type);
  descriptor.values = values;
}

}  // namespace wg::api::cusparse
