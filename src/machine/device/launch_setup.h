// From a QMD to the launch that the SMs run.
#pragma once

#include "machine/device/channel.h"
#include "machine/gpus/gpu.h"
#include "machine/sm/launch.h"

namespace wg::device {

// What a launch takes from the channel or the parent that it comes from.
struct LaunchOrigin {
  u32 channel;
  const Watchers& watchers;
  hooks::Nanoseconds time;
  std::optional<u64> timed_arguments;
};

// All that the QMD, the GPU and its origin decide. `code` is what is mapped at the QMD's program, or null. Throws Stop
// if the launch is malformed.
sm::Launch set_up_launch(const LaunchOrigin& origin, const Channel::GridLaunch& request, sm::Code* code,
                         const gpus::Gpu& gpu, const memory::AddressSpace& memory);

}  // namespace wg::device
