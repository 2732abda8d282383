#include "in_program/api/cufft/execution.h"

#include "in_program/api/libraries/work.h"
#include "in_program/fft/transform.h"

namespace wg::api::cufft {
namespace {

// As on the card, the plan says what the types are, and the name of the call gives no more than a direction.
void execute(cufftHandle handle, const void* input, const void* output, int direction) {
  const Plan& plan = made_plan_at(handle);
  if (!plan.gpus.empty())
    refuse(CUFFT_INVALID_PLAN, "its plan is for several GPUs", "call one of cufftXtExecDescriptor*");
  check_execution(plan, direction);
  if (output == nullptr) refuse(CUFFT_EXEC_FAILED, "odata is null");
  const u32 alignment = plan.shape->complex().bytes();
  if ((address_of(input) | address_of(output)) % alignment != 0)
    refuse(CUFFT_INVALID_VALUE,
           text("idata and odata must be multiples of {}, the size of a complex number", alignment));
  queue(job_of(*plan.shape, address_of(input), address_of(output), direction), plan.stream);
}

template <int kDirection>
void execute_real(cufftHandle handle, const void* input, const void* output) {
  execute(handle, input, output, kDirection);
}

}  // namespace

void check_execution(const Plan& plan, int direction) {
  const Shape& shape = *plan.shape;
  require_valid(direction == CUFFT_FORWARD || direction == CUFFT_INVERSE,
                "the direction is neither CUFFT_FORWARD nor CUFFT_INVERSE");
  require_valid((direction == CUFFT_FORWARD ? shape.output : shape.input).type.is_complex,
                "a transform from real numbers goes forward, and one to real numbers is inverse");
  if (plan.work_bytes[0] != 0 && !plan.has_work_area)
    refuse(CUFFT_NO_WORKSPACE, "its plan needs a work area, and has none", "give it one with cufftSetWorkArea");
}

blas::Job job_of(const Shape& shape, u64 input, u64 output, int direction) {
  return fft::transform(shape.array(shape.input, input, input == output),
                        shape.array(shape.output, output, input == output), direction == CUFFT_INVERSE);
}

WG_LIBRARY(cufftXtExec, execute);
WG_LIBRARY(cufftExecC2C, execute);
WG_LIBRARY(cufftExecZ2Z, execute);
WG_LIBRARY(cufftExecR2C, execute_real<CUFFT_FORWARD>);
WG_LIBRARY(cufftExecD2Z, execute_real<CUFFT_FORWARD>);
WG_LIBRARY(cufftExecC2R, execute_real<CUFFT_INVERSE>);
WG_LIBRARY(cufftExecZ2D, execute_real<CUFFT_INVERSE>);

}  // namespace wg::api::cufft
