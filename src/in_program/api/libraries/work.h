// The way onto a stream for any library's routine.
#pragma once

#include <library_types.h>

#include "in_program/api/libraries/entry.h"
#include "in_program/blas/job.h"

namespace wg::api::libraries {

// Gives the work to a stream, or to the capture that the stream is part of, and labels the run as having a stand-in.
void queue(hooks::StandIn stand_in, cudaStream_t stream);
// The same, named after the routine that this thread is in and timed by the GPU's roofline.
void queue(blas::Job job, cudaStream_t stream, bool allows_tf32 = false);

// Refuses the call unless the host can read there. The card's library would crash.
void check_on_host(std::string_view name, const void* pointer);
// A copy of what the host has there now.
blas::Operand host_scalar(std::string_view name, const void* value, Type type, i64 length = 1);

// Refuses a type that no stand-in has as not supported.
Type type_of(cudaDataType type);

}  // namespace wg::api::libraries
