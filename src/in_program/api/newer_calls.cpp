#include "in_program/api/newer_calls.h"

namespace wg::api {

bool driver_knows(u32 cuda_version) {
  const std::optional<gpus::DriverRelease>& chosen = chosen_driver();
  return !chosen || chosen->cuda >= cuda_version;
}

void require_driver(u32 cuda_version, std::string_view call) {
  const std::optional<gpus::DriverRelease>& chosen = chosen_driver();
  if (!chosen || driver_knows(cuda_version)) return;
  throw driver::Error(is_runtime_call() ? cudaErrorCallRequiresNewerDriver : cudaErrorNotSupported,
                      Diagnostic{text("driver {} is too old for {}", chosen->branch, call),
                                 text("that call came with CUDA {}, and the driver knows CUDA up to {}",
                                      gpus::cuda_version_text(cuda_version), gpus::cuda_version_text(chosen->cuda)),
                                 "ask cudaDriverGetVersion before the call, or choose a later --driver"});
}

driver::Context& execution_context(CUcontext handle) {
  require(handle != nullptr);
  for (Device& device : simulator().hardware().devices) {
    if (device.primary == handle) simulator().activate_primary(device);
  }
  return simulator().context_at(handle);
}

}  // namespace wg::api
