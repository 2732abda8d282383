// What cuSPARSE's routines share: scalars by the pointer mode, checks of arguments, and the way onto a stream.
#pragma once

#include "in_program/api/cusparse/handles.h"
#include "in_program/api/libraries/work.h"
#include "in_program/sparse/stored.h"

namespace wg::api::cusparse {

using blas::Operand;
using sparse::Stored;

// What every routine asks for. Stand-ins work in the host's memory, but programs take a null workspace for a question.
constexpr size_t kWorkspaceBytes = 256;

// One call of a routine on a handle.
class Routine {
 public:
  explicit Routine(cusparseHandle_t handle) : library_(object_at<Library>(handle)) {}

  // By the pointer mode: read now from the host, or from the device when the stream gets there.
  Operand scalar(std::string_view name, const void* value, Type type = called().type) const;
  // One that the routine writes, which may be the device's in either mode. If it is the host's, `run` waits for it.
  Operand result(std::string_view name, void* place, Type type);

  void run(blas::Job job) const;
  // For a job whose outcome the call needs. A graph cannot capture it.
  void run_and_wait(blas::Job job) const;
  // As `run`, but a graph can capture it, and then writes the host's results at each replay.
  void run_or_capture(blas::Job job) const;
  bool is_captured() const;
  // Spoils a capture that is under way, and ends the call with that status.
  void forbid_capture(cusparseStatus_t status) const;

 private:
  Library library_;
  std::vector<std::pair<Operand, void*>> awaited_;
};

// What messages call a sparse operand's arrays.
struct Names {
  std::string_view offsets, rows, indices, values;
};
constexpr Names kA{"A's offsets", "A's rows", "A's indices", "A's values"};
constexpr Names kB{"B's offsets", "B's rows", "B's indices", "B's values"};
constexpr Names kC{"C's offsets", "C's rows", "C's indices", "C's values"};
constexpr Names kX{{}, {}, "x's indices", "x's values"};

// These refuse the call if an argument is invalid.
void check_sizes(std::initializer_list<i64> sizes);
void check_present(std::string_view name, const void* pointer);
Type element_type(cudaDataType type);
const MatrixTraits& general(cusparseMatDescr_t description);
Operand column_major(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading);
// A legacy routine's CSR, in the type that its name says.
Stored csr(const Names& names, i64 rows, i64 columns, i64 count, const void* values, const int* offsets,
           const int* indices, cusparseIndexBase_t base);
// The same with a description, which must be of a general matrix.
Stored csr(const Names& names, i64 rows, i64 columns, i64 count, const void* values, const int* offsets,
           const int* indices, cusparseMatDescr_t description);
Stored in_blocks(Stored matrix, cusparseDirection_t direction, i64 block_rows, i64 block_columns);
// For a routine that is not told how many entries there are.
Stored uncounted(Stored matrix);

template <class Either>
Either applied(cusparseOperation_t operation, const Either& operand) {
  check_choice("an operation", operation, CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
  if (operation == CUSPARSE_OPERATION_NON_TRANSPOSE) return operand;
  return operand.transposed(operation == CUSPARSE_OPERATION_CONJUGATE_TRANSPOSE);
}

// The body of a routine that gives a workspace's size through its last argument. It checks only handles.
template <class Signature>
struct Sizing;
template <class... Rest>
struct Sizing<cusparseStatus_t (*)(cusparseHandle_t, Rest...)> {
  static void body(cusparseHandle_t handle, Rest... rest) {
    object_at<Library>(handle);
    (..., check(rest));
    out(std::get<sizeof...(Rest) - 1>(std::tuple(rest...))) = kWorkspaceBytes;
  }
  static void check(cusparseMatDescr_t description) { general(description); }
  static void check(auto /*other*/) {}
};

}  // namespace wg::api::cusparse

#define WG_SIZING(name) WG_LIBRARY(name, Sizing<decltype(&::name)>::body)
#define WG_SIZING_TYPES(stem) \
  WG_SIZING(cusparseS##stem); \
  WG_SIZING(cusparseD##stem); \
  WG_SIZING(cusparseC##stem); \
  WG_SIZING(cusparseZ##stem)
