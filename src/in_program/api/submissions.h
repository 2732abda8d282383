// Passes what the driver knows of each launch on to the instrument of `compare`.
#pragma once

#include "machine/device/device.h"

namespace wg::api {

// Starts doing so, and returns that instrument.
device::MakeInstrument capture_submissions();

}  // namespace wg::api
