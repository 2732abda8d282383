// The instrument behind CUPTI's records of kernels, copies and fills. It is on every process's list, and wants only the
// operations that are queued while a client has their kind enabled.
#pragma once

#include "machine/hooks/instrument.h"

namespace wg::driver {
class Context;
}

namespace wg::api::cupti {

std::unique_ptr<hooks::Instrument> make_instrument();

// Must follow the making of each context.
void note_context(driver::Context& context);

}  // namespace wg::api::cupti
