// What `warpglass profile` puts on each device.
#pragma once

#include "machine/device/device.h"

namespace wg::perf {

std::unique_ptr<device::Instrument> make_profiler(const gpus::Gpu& gpu, u32 ordinal);

}  // namespace wg::perf
