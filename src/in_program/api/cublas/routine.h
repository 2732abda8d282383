// What cuBLAS's routines share: the handle, checked arguments as operands, and the way onto a stream.
#pragma once

#include "in_program/api/cublas/symbols.h"
#include "in_program/api/libraries/work.h"

namespace wg::api::cublas {

using blas::Operand;

// What a handle stands for. Beyond the first three, its settings change nothing here.
struct Library {
  cudaStream_t stream = nullptr;
  cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
  cublasMath_t math = CUBLAS_DEFAULT_MATH;
  cublasAtomicsMode_t atomics = CUBLAS_ATOMICS_NOT_ALLOWED;
  cublasEmulationStrategy_t emulation = CUBLAS_EMULATION_STRATEGY_DEFAULT;
  int sm_count_target = 0;
};

// cuBLASLt takes cuBLAS's handles too.
Library& library_at(const void* handle);

// One call of a routine on a handle.
class Routine {
 public:
  explicit Routine(cublasHandle_t handle) : library_(library_at(handle)) {}

  // By the pointer mode: read now from the host, or from the device when the stream gets there.
  Operand scalar(std::string_view name, const void* value, Type type = called().scalar, i64 length = 1) const;
  // The same for one that the routine writes. If it is the host's, `run` waits for it.
  Operand result(std::string_view name, void* place, Type type, bool is_read_too = false);
  bool has_device_pointers() const { return library_.pointer_mode == CUBLAS_POINTER_MODE_DEVICE; }

  void run(blas::Job job) const;

 private:
  Library library_;
  std::vector<std::pair<Operand, void*>> awaited_;
};

// These refuse the call if an argument is invalid.
void check_sizes(std::initializer_list<i64> sizes);
// The operand is `rows` by `columns` after the operation.
Operand matrix(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading,
               cublasOperation_t operation = CUBLAS_OP_N, Type type = called().type);
Operand vector(std::string_view name, const void* first, i64 length, i64 increment, Type type = called().type);
Operand applied(cublasOperation_t operation, const Operand& operand);
bool is_upper(cublasFillMode_t fill);
// The triangle that an update of a symmetric or Hermitian matrix reads and writes.
Operand updated_half(cublasFillMode_t fill, const Operand& whole);
bool is_left(cublasSideMode_t side);
blas::Triangle triangle_of(cublasFillMode_t fill, cublasDiagType_t diagonal);

}  // namespace wg::api::cublas
