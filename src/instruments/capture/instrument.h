// What `warpglass compare` puts on each device.
#pragma once

#include "machine/device/device.h"

namespace wg::capture {

std::unique_ptr<device::Instrument> make_instrument(const gpus::Gpu& gpu, u32 ordinal);

}  // namespace wg::capture
