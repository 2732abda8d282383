#include "in_program/api/cusolver/routine.h"

#include "in_program/api/stream_work.h"

namespace wg::api::cusolver {
namespace {

std::optional<Type> element_type(cudaDataType type) {
  const bool is_known = type == CUDA_R_32F || type == CUDA_R_64F || type == CUDA_C_32F || type == CUDA_C_64F;
  return is_known ? std::optional(type_of(type)) : std::nullopt;
}

const Rule* first_broken(std::initializer_list<Rule> rules) {
  const Rule* found = std::ranges::find_if(rules, [](const Rule& each) { return !each.breach.empty(); });
  return found == rules.end() ? nullptr : found;
}

}  // namespace

void SizeQuery::take(cusolverDnHandle_t handle) {
  if ((checks_ & kHandle) != 0) object_at<Library>(handle);
}

void SizeQuery::take(cublasFillMode_t fill) {
  if ((checks_ & kFill) != 0) check({either(kNoInfo, "uplo", fill)});
}

void SizeQuery::take(cudaDataType type) {
  if ((checks_ & kTypes) == 0) return;
  check({types(kNoInfo, type)});
  require_valid(precision_.value_or(type_of(type).number) == type_of(type).number, "its types differ in precision");
  precision_ = type_of(type).number;
}

void SizeQuery::take(i64 number) {
  const u32 checked = (checks_ & kSides) != 0 ? 3 : (checks_ & kOrder) != 0 ? 1 : 0;
  if (integers_++ < checked) check({size(kNoInfo, "a size", number)});
}

void SizeQuery::answer() const {
  if (bytes_.empty()) out(elements_) = kWorkspace;
  for (size_t i = 0; i < bytes_.size(); ++i) out(bytes_[i]) = i == 0 ? kWorkspace : 0;
}

Rule rule(std::optional<int> info, bool holds, std::string_view breach) {
  return {info, std::string(holds ? "" : breach)};
}

Rule within(std::optional<int> info, std::string_view name, i64 value, i64 lowest, i64 highest) {
  if (value < lowest) return {info, text("{} is {}, and must be at least {}", name, value, lowest)};
  if (value > highest) return {info, text("{} is {}, and must be at most {}", name, value, highest)};
  return {};
}

Rule types(std::optional<int> info, cudaDataType of_a, std::initializer_list<cudaDataType> same,
           std::initializer_list<cudaDataType> real) {
  const std::optional<Type> type = element_type(of_a);
  if (!type) return {info, "it takes only real or complex FP32 or FP64"};
  const auto is_same = [&](cudaDataType other) { return other == of_a; };
  const auto is_real = [&](cudaDataType other) { return element_type(other) == type->real(); };
  return rule(info, std::ranges::all_of(same, is_same) && std::ranges::all_of(real, is_real),
              "its other types do not go with that of A");
}

void check(std::initializer_list<Rule> rules, int status) {
  if (const Rule* broken = first_broken(rules)) refuse(status, broken->breach);
}

Routine::Routine(cusolverDnHandle_t handle, int* info, Type type)
    : stream_(object_at<Library>(handle).stream), info_(info), type_(type) {}

Routine::Routine(cusolverDnHandle_t handle, int* info, cudaDataType type)
    : Routine(handle, info, element_type(type).value_or(kSingle)) {}

void Routine::check(std::initializer_list<Rule> rules, int status) const {
  const Rule* broken = first_broken(rules);
  if (broken == nullptr) return;
  if (broken->info) write_info(*broken->info);
  refuse(status, broken->breach);
}

void Routine::refuse_capture(int status) const {
  try {
    uncaptured_stream(stream_);
  } catch (const driver::Error&) {
    simulator().stream(stream_);  // Throws if it is the stream that is wrong.
    refuse(status, "it makes the host wait on a card, so a graph cannot capture it", "call it outside the capture");
  }
}

Operand Routine::matrix(std::string_view name, const void* first, i64 rows, i64 columns, i64 leading) const {
  return Operand::matrix(name, type_, first, rows, columns, leading);
}

Operand Routine::triangle(std::string_view name, const void* first, i64 order, i64 leading,
                          cublasFillMode_t fill) const {
  return matrix(name, first, order, order, leading).triangle({fill == CUBLAS_FILL_MODE_UPPER});
}

Operand Routine::hermitian(std::string_view name, const void* first, i64 order, i64 leading,
                           cublasFillMode_t fill) const {
  Operand half = triangle(name, first, order, leading, fill);
  half.has_real_diagonal = type_.is_complex;
  return half;
}

Operand Routine::vector(std::string_view name, const void* first, i64 length) const {
  return Operand::vector(name, type_, first, length);
}

Operand Routine::reals(std::string_view name, const void* first, i64 length) const {
  return Operand::vector(name, type_.real(), first, length);
}

lapack::Batch Routine::batch(i64 count) const {
  if (info_ == nullptr) return {count};
  return {count, Operand::vector("info", kInt32, info_, 1).strided(1)};
}

void Routine::run(blas::Job job) const { queue(std::move(job), stream_); }

void Routine::run_and_wait(blas::Job job) const {
  const std::shared_ptr<driver::Stream> stream = uncaptured_stream(stream_);
  run(std::move(job));
  stream->drain();
}

void Routine::write_info(int value) const {
  const lapack::Batch one = batch();
  if (one.info) run(lapack::for_each_member(one, *one.info, *one.info, 0, [value](const auto&) { return value; }));
}

}  // namespace wg::api::cusolver
