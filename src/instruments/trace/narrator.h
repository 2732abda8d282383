// What `warpglass explain` puts on each device: a tracer that also follows one launch closely.
#pragma once

#include "machine/device/device.h"

namespace wg::trace {

std::unique_ptr<device::Instrument> make_narrator(const gpus::Gpu& gpu, u32 ordinal);

}  // namespace wg::trace
