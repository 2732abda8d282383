#include "in_program/api/cusparse/routine.h"

#include "in_program/api/stream_work.h"

namespace wg::api::cusparse {

Operand Routine::scalar(std::string_view name, const void* value, Type type) const {
  if (library_.pointer_mode == CUSPARSE_POINTER_MODE_HOST) return host_scalar(name, value, type);
  check_present(name, value);
  return Operand::vector(name, type, value, 1);
}

Operand Routine::result(std::string_view name, void* place, Type type) {
  check_present(name, place);
  if (library_.pointer_mode == CUSPARSE_POINTER_MODE_DEVICE ||
      !simulator().memory().space().is_on_host(address_of(place)))
    return Operand::vector(name, type, place, 1);
  return awaited_.emplace_back(Operand::on_host(type, 1), place).first;
}

void Routine::run(blas::Job job) const {
  if (awaited_.empty()) return queue(std::move(job), library_.stream);
  run_and_wait(std::move(job));
}

void Routine::run_and_wait(blas::Job job) const {
  const std::shared_ptr<driver::Stream> stream = uncaptured_stream(library_.stream);
  queue(std::move(job), library_.stream);
  stream->drain();
  for (const auto& [result, place] : awaited_) {
    std::ranges::copy(*result.host_bytes, static_cast<u8*>(place));
    instruments().tell(&hooks::DriverWatcher::returned, called().name(), result.type.name(), address_of(place),
                       result.host_bytes->size());
  }
}

bool Routine::is_captured() const { return simulator().captures.find(*simulator().stream(library_.stream)) != nullptr; }

void Routine::forbid_capture(cusparseStatus_t status) const {
  try {
    if (is_captured()) uncaptured_stream(library_.stream);
  } catch (const driver::Error&) {
    refuse(status, "its stream is being captured", "call it before the capture begins");
  }
}

void Routine::run_or_capture(blas::Job job) const {
  if (!is_captured()) return run(std::move(job));
  job.run = [compute = std::move(job.run), results = awaited_](const blas::Member& member, i64 part) {
    compute(member, part);
    for (const auto& [result, place] : results) std::ranges::copy(*result.host_bytes, static_cast<u8*>(place));
  };
  queue(std::move(job), library_.stream);
}

void check_sizes(std::initializer_list<i64> sizes) {
  require_valid(std::min(sizes) >= 0, "a size or count is negative");
}

void check_present(std::string_view name, const void* pointer) {
  if (pointer == nullptr) refuse(CUSPARSE_STATUS_INVALID_VALUE, text("the pointer to {} is null", name));
}

Type element_type(cudaDataType type) {
  switch (type) {
    case CUDA_C_16F: return {Number::kFp16, true};
    case CUDA_C_16BF: return {Number::kBf16, true};
    case CUDA_R_16F:
    case CUDA_R_16BF:
    case CUDA_R_32F:
    case CUDA_R_64F:
    case CUDA_C_32F:
    case CUDA_C_64F:
    case CUDA_R_8I:
    case CUDA_R_32I: return type_of(type);
    default: refuse(CUSPARSE_STATUS_INVALID_VALUE, text("it takes no data of type {}", static_cast<int>(type)));
  }
}

const MatrixTraits& general(cusparseMatDescr_t description) {
  const MatrixTraits& traits = traits_at(description);
  if (traits.type == CUSPARSE_MATRIX_TYPE_GENERAL) return traits;
  refuse(CUSPARSE_STATUS_MATRIX_TYPE_NOT_SUPPORTED, "a matrix is not described as a general one");
}

Operand column_major(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading) {
  check_sizes({rows, columns});
  if (leading >= rows) return Operand::matrix(name, called().type, first, rows, columns, leading);
  refuse(CUSPARSE_STATUS_INVALID_VALUE,
         text("the leading dimension of {} is {}, and must be at least {}", name, leading, rows));
}

Stored csr(const Names& names, i64 rows, i64 columns, i64 count, const void* values, const int* offsets,
           const int* indices, cusparseIndexBase_t base) {
  check_sizes({rows, columns, count});
  check_choice("the index base", base, CUSPARSE_INDEX_BASE_ONE);
  return {.stored_rows = rows,
          .stored_columns = columns,
          .count = count,
          .base = base,
          .outer = Operand::vector(names.offsets, kInt32, offsets, rows + 1),
          .inner = Operand::vector(names.indices, kInt32, indices, count),
          .values = Operand::vector(names.values, called().type, values, count)};
}

Stored csr(const Names& names, i64 rows, i64 columns, i64 count, const void* values, const int* offsets,
           const int* indices, cusparseMatDescr_t description) {
  return csr(names, rows, columns, count, values, offsets, indices, general(description).base);
}

Stored in_blocks(Stored matrix, cusparseDirection_t direction, i64 block_rows, i64 block_columns) {
  check_choice("the direction", direction, CUSPARSE_DIRECTION_COLUMN);
  require_valid(std::min(block_rows, block_columns) > 0, "the size of a block is not positive");
  matrix.block_rows = block_rows;
  matrix.block_columns = block_columns;
  matrix.has_blocks_by_row = direction == CUSPARSE_DIRECTION_ROW;
  return matrix;
}

Stored uncounted(Stored matrix) {
  matrix.is_count_known = false;
  return matrix;
}

}  // namespace wg::api::cusparse
