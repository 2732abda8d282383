// What cuSOLVER's routines share: handles, the rules for arguments, `info`, and the way onto a stream.
#pragma once

#include "in_program/api/cusolver/symbols.h"
#include "in_program/api/handles.h"
#include "in_program/api/libraries/work.h"
#include "in_program/lapack/job.h"

namespace wg::api::cusolver {

using blas::Operand;

// The objects of one kind that the program has made. Each kind names the status for a handle that is not one of them.
template <class Object>
Handles<Object>& objects() {
  static auto* const all = new Handles<Object>;
  return *all;
}

template <class Object>
Object& object_at(const void* handle) {
  const std::shared_ptr<Object> found = objects<Object>().find(handle);
  if (found == nullptr) refuse(Object::kIfMissing, text("{} is null, destroyed or never made", Object::kName));
  return *found;
}

template <class Object, class Handle>
void create(Handle* handle) {
  Handle& result = out(handle);
  result = objects<Object>().template add<Handle>(std::make_shared<Object>());
}

template <class Object>
void destroy(const void* handle) {
  object_at<Object>(handle);
  objects<Object>().remove(handle);
}

// Beyond the stream, its settings change nothing here.
struct Library {
  static constexpr int kIfMissing = CUSOLVER_STATUS_NOT_INITIALIZED;
  static constexpr std::string_view kName = "the handle";

  cudaStream_t stream = nullptr;
  cusolverDeterministicMode_t determinism = CUSOLVER_DETERMINISTIC_RESULTS;
  cusolverMathMode_t math = CUSOLVER_DEFAULT_MATH;
  cudaEmulationStrategy_t emulation = CUDA_EMULATION_STRATEGY_DEFAULT;
};
struct SparseLibrary : Library {};

// The settings of Jacobi's method, which LAPACK does not need.
struct Jacobi {
  static constexpr int kIfMissing = CUSOLVER_STATUS_INVALID_VALUE;
  static constexpr std::string_view kName = "the object of Jacobi's settings";

  bool was_batched = false;
};

// A rule for one argument. If it is broken, `info` is what the card writes there: mostly the position, negated.
struct Rule {
  std::optional<int> info;
  std::string breach;  // Empty if the rule holds.
};
constexpr std::nullopt_t kNoInfo = std::nullopt;

Rule rule(std::optional<int> info, bool holds, std::string_view breach);
Rule within(std::optional<int> info, std::string_view name, i64 value, i64 lowest, i64 highest = Operand::kAll);
inline Rule size(std::optional<int> info, std::string_view name, i64 value) { return within(info, name, value, 0); }
// For an enumeration of two values, such as uplo, side or jobz.
inline Rule either(std::optional<int> info, std::string_view name, int value) {
  return within(info, name, value, 0, 1);
}
inline Rule leading(std::optional<int> info, std::string_view name, i64 value, i64 rows) {
  return within(info, name, value, std::max<i64>(rows, 1));
}
// All of `same` are A's type, which is one of the four, and all of `real` are that of its parts.
Rule types(std::optional<int> info, cudaDataType of_a, std::initializer_list<cudaDataType> same = {},
           std::initializer_list<cudaDataType> real = {});
// Refuses the call at the first that is broken, and writes no info.
void check(std::initializer_list<Rule> rules, int status = CUSOLVER_STATUS_INVALID_VALUE);

// One call of a routine on a handle.
class Routine {
 public:
  Routine(cusolverDnHandle_t handle, int* info, Type type = called().type);
  // For the 64-bit routines, which then check the type.
  Routine(cusolverDnHandle_t handle, int* info, cudaDataType type);

  // Refuses the call at the first that is broken, and has the stream write its info.
  void check(std::initializer_list<Rule> rules, int status = CUSOLVER_STATUS_INVALID_VALUE) const;
  // For the routines that make the host wait on a card. It ends the capture.
  void refuse_capture(int status = CUSOLVER_STATUS_INTERNAL_ERROR) const;

  Type type() const { return type_; }
  Operand matrix(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading) const;
  Operand triangle(std::string_view name, const void* first, i64 order, i64 leading, cublasFillMode_t fill) const;
  // A triangle whose diagonal is taken to be real.
  Operand hermitian(std::string_view name, const void* first, i64 order, i64 leading, cublasFillMode_t fill) const;
  Operand vector(std::string_view name, const void* first, i64 length) const;
  Operand reals(std::string_view name, const void* first, i64 length) const;
  // With an info for each problem.
  lapack::Batch batch(i64 count = 1) const;

  void run(blas::Job job) const;
  // For a job with results that the host keeps.
  void run_and_wait(blas::Job job) const;
  // For a call with nothing to compute.
  void write_info(int value = 0) const;

 private:
  cudaStream_t stream_;
  int* info_;
  Type type_;
};

// Null pivots ask for no pivoting.
template <class Integer>
std::optional<Operand> pivots_at(const Integer* first, i64 count) {
  if (first == nullptr) return std::nullopt;
  return Operand::vector("ipiv", sizeof(Integer) == 8 ? kInt64 : kInt32, first, count);
}

inline Operand applied(cublasOperation_t operation, const Operand& a) {
  return operation == CUBLAS_OP_N ? a : a.transposed(operation == CUBLAS_OP_C);
}

// A number that a job leaves for the host, which starts as 0.
inline Operand host_integer() { return Operand::on_host(kInt64, 1); }
inline i64 value_of(const Operand& host_integer) { return load<i64>(host_integer.host_bytes->data()); }

}  // namespace wg::api::cusolver
