#include "in_program/api/cublas/routine.h"

#include "in_program/api/simulator.h"
#include "in_program/api/stream_work.h"

namespace wg::api::cublas {

Operand Routine::scalar(std::string_view name, const void* value, Type type, i64 length) const {
  if (!has_device_pointers()) return host_scalar(name, value, type, length);
  if (value == nullptr) refuse(CUBLAS_STATUS_INVALID_VALUE, text("{} is null", name));
  return Operand::vector(name, type, value, length);
}

Operand Routine::result(std::string_view name, void* place, Type type, bool is_read_too) {
  if (has_device_pointers()) return scalar(name, place, type);
  check_on_host(name, place);
  return awaited_.emplace_back(Operand::on_host(type, 1, is_read_too ? place : nullptr), place).first;
}

void Routine::run(blas::Job job) const {
  const std::shared_ptr<driver::Stream> waited_for = awaited_.empty() ? nullptr : uncaptured_stream(library_.stream);
  queue(std::move(job), library_.stream);
  if (waited_for != nullptr) waited_for->drain();
  for (const auto& [result, place] : awaited_) {
    std::ranges::copy(*result.host_bytes, static_cast<u8*>(place));
    instruments().tell(&hooks::DriverWatcher::returned, called().name(), result.type.name(), address_of(place),
                       result.host_bytes->size());
  }
}

void check_sizes(std::initializer_list<i64> sizes) {
  require_valid(std::min(sizes) >= 0, "a size or count is negative");
}

Operand applied(cublasOperation_t operation, const Operand& operand) {
  require_valid(static_cast<u32>(operation) <= CUBLAS_OP_C, "an operation is none of CUBLAS_OP_N, _T and _C");
  return operation == CUBLAS_OP_N ? operand : operand.transposed(operation == CUBLAS_OP_C);
}

Operand matrix(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading,
               cublasOperation_t operation, Type type) {
  check_sizes({rows, columns});
  if (operation != CUBLAS_OP_N) std::swap(rows, columns);
  Operand operand = applied(operation, Operand::matrix(name, type, first, rows, columns, leading));
  if (leading >= std::max<i64>(rows, 1)) return operand;
  refuse(CUBLAS_STATUS_INVALID_VALUE,
         text("the leading dimension of {} is {}, and must be at least {}", name, leading, std::max<i64>(rows, 1)));
}

Operand vector(std::string_view name, const void* first, i64 length, i64 increment, Type type) {
  check_sizes({length});
  if (increment == 0) refuse(CUBLAS_STATUS_INVALID_VALUE, text("the increment of {} is 0", name));
  return Operand::vector(name, type, first, length, increment);
}

bool is_upper(cublasFillMode_t fill) {
  require_valid(static_cast<u32>(fill) <= CUBLAS_FILL_MODE_UPPER, "the fill mode is neither lower nor upper");
  return fill == CUBLAS_FILL_MODE_UPPER;
}

Operand updated_half(cublasFillMode_t fill, const Operand& whole) {
  Operand half = whole.triangle({is_upper(fill)});
  half.has_real_diagonal = called().conjugates;
  return half;
}

bool is_left(cublasSideMode_t side) {
  require_valid(static_cast<u32>(side) <= CUBLAS_SIDE_RIGHT, "the side is neither left nor right");
  return side == CUBLAS_SIDE_LEFT;
}

blas::Triangle triangle_of(cublasFillMode_t fill, cublasDiagType_t diagonal) {
  require_valid(static_cast<u32>(diagonal) <= CUBLAS_DIAG_UNIT, "the diagonal is neither unit nor non-unit");
  return {is_upper(fill), diagonal == CUBLAS_DIAG_UNIT};
}

}  // namespace wg::api::cublas
