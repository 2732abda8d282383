// Device 0, real or simulated, through the driver API. Every failure throws Stop.
#pragma once

#include <cuda.h>

#include "differential/trial.h"

namespace wg::differential {

class Gpu {
 public:
  Gpu();

  u32 sm() const { return sm_; }
  // Replaces the module loaded before.
  void load(const std::string& cubin);
  // Returns the trial's buffers as the launches left them.
  std::string run(const Kernel& kernel, const Trial& trial) const;

 private:
  u32 sm_ = 0;
  CUmodule module_ = nullptr;
  CUdeviceptr memory_ = 0;
};

}  // namespace wg::differential
