#include "in_program/api/libraries/work.h"

#include "in_program/api/simulator.h"
#include "in_program/api/stream_work.h"
#include "records/stand_ins.h"

namespace wg::api::libraries {
namespace {

const blas::Roofline& roofline_of(const driver::Context& context) {
  static auto* const by_device = new std::map<u32, blas::Roofline>;
  return by_device->try_emplace(context.ordinal(), context.gpu()).first->second;
}

}  // namespace

void queue(hooks::StandIn stand_in, cudaStream_t stream) {
  const std::shared_ptr<driver::Stream> target = simulator().stream(stream);
  records::note_stand_in(stand_in.name);
  issue(driver::StandInCall{std::make_shared<hooks::StandIn>(std::move(stand_in)), &target->context()}, *target);
}

void queue(blas::Job job, cudaStream_t stream, bool allows_tf32) {
  if (job.batch == 0 || job.parts == 0) return;
  const blas::Roofline& roofline = roofline_of(simulator().stream(stream)->context());
  queue(roofline.stand_in(called().name(), std::move(job), allows_tf32), stream);
}

void check_on_host(std::string_view name, const void* pointer) {
  if (pointer == nullptr) refuse(dialect().invalid_value, text("{} is null", name));
  if (simulator().memory().space().is_on_host(address_of(pointer))) return;
  refuse(dialect().invalid_value,
         text("{} is in device memory, and the pointer mode says that it is the host's", name));
}

blas::Operand host_scalar(std::string_view name, const void* value, Type type, i64 length) {
  check_on_host(name, value);
  return blas::Operand::on_host(type, length, value);
}

Type type_of(cudaDataType type) {
  switch (type) {
    case CUDA_R_64F: return kDouble;
    case CUDA_C_64F: return kDoubleComplex;
    case CUDA_R_32F: return kSingle;
    case CUDA_C_32F: return kSingleComplex;
    case CUDA_R_16F: return kHalf;
    case CUDA_R_16BF: return kBfloat;
    case CUDA_R_8F_E4M3: return {Number::kE4m3};
    case CUDA_R_8F_E5M2: return {Number::kE5m2};
    case CUDA_R_8I: return kInt8;
    case CUDA_C_8I: return {Number::kInt8, true};
    case CUDA_R_32I: return kInt32;
    case CUDA_R_4F_E2M1: throw not_modelled(text("this use of FP4 in {}", called().name()));
    default: refuse(dialect().not_supported, text("it takes no data of type {}", static_cast<int>(type)));
  }
}

}  // namespace wg::api::libraries
