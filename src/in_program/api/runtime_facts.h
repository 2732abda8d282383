// What the device runtime's stand-in takes from the host's API.
#pragma once

#include "machine/driver/device_runtime.h"

namespace wg::api {

driver::RuntimeFacts runtime_facts();

}  // namespace wg::api
