// The cheap, deterministic time that `run` reports: the slowest of a kernel's issue slots, latency and traffic.
// It knows nothing of caches, so it gives an order of magnitude and no more.
#pragma once

#include <array>

#include "machine/gpus/gpu.h"
#include "machine/hooks/timing.h"

namespace wg::device {

class EstimatedTiming final : public hooks::Timing {
 public:
  explicit EstimatedTiming(gpus::Gpu gpu) : gpu_(std::move(gpu)) {}

  hooks::Booking finish_kernel(hooks::Nanoseconds ready, const hooks::KernelRun& run) override;
  hooks::Booking finish_copy(hooks::Nanoseconds ready, const hooks::CopyRun& copy) override;
  hooks::Booking finish_stand_in(hooks::Nanoseconds ready, const hooks::StandIn& stand_in) override;

 private:
  gpus::Gpu gpu_;
  hooks::Nanoseconds sms_free_ = 0;
  std::array<hooks::Nanoseconds, 3> link_free_{};
};

}  // namespace wg::device
