// A launch as both APIs ask for it: its kernel found, and its arguments packed.
#pragma once

#include "in_program/api/simulator.h"

namespace wg::api {

// The parameters come as a pointer to each, or packed, in the driver API's list of tags and values.
struct Arguments {
  void** each = nullptr;
  void** extra = nullptr;
  bool are_for_node = false;
};
driver::KernelLaunch launch_of(const void* function, driver::Context& context, dim3 grid, dim3 block,
                               size_t shared_bytes, Arguments arguments);
// The two APIs lay attributes out alike.
inline cudaLaunchConfig_t configuration_of(const CUlaunchConfig& given) {
  static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute));
  return {{given.gridDimX, given.gridDimY, given.gridDimZ},
          {given.blockDimX, given.blockDimY, given.blockDimZ},
          given.sharedMemBytes,
          given.hStream,
          reinterpret_cast<cudaLaunchAttribute*>(given.attrs),
          given.numAttrs};
}

}  // namespace wg::api
