// The library that NVIDIA's driver loads into each process of a run on a real card, through CUDA_INJECTION64_PATH.
#pragma once

#include <cupti.h>

#include <functional>

#include "in_program/native/library.h"
#include "records/instrument_settings.h"
#include "records/sink.h"

namespace wg::native {

const Library& cupti();
const Library& driver();
const records::InstrumentSettings& settings();
records::Sink& sink();

// Throws Stop unless the call succeeded.
void check(CUptiResult status, const char* call);
// Stops the run, with a record, if the work fails: nothing may be thrown into the driver.
void guarded(const std::function<void()>& work);

template <class Parameters>
const Parameters& parameters_of(const CUpti_CallbackData& call) {
  return *static_cast<const Parameters*>(call.functionParams);
}

// Writes the times of kernels, copies and JIT compilation, and if asked of the host's calls.
void record_activity(bool with_calls);
// Writes what each launch changes in memory, and what reaches the host.
void record_outputs();

}  // namespace wg::native

#define WG_CUPTI(function, ...) \
  check(WG_CALL(cupti(), CUPTI_ERROR_NOT_SUPPORTED, function __VA_OPT__(, ) __VA_ARGS__), #function)
#define WG_CUDA(...) WG_CALL(driver(), CUDA_ERROR_NOT_FOUND, __VA_ARGS__)
