// What running a plan on one GPU and on several have in common.
#pragma once

#include "in_program/api/cufft/plan.h"
#include "in_program/blas/job.h"

namespace wg::api::cufft {

// Refuses a wrong direction, and a plan that lacks its work area.
void check_execution(const Plan& plan, int direction);

blas::Job job_of(const Shape& shape, u64 input, u64 output, int direction);

}  // namespace wg::api::cufft
