// Enters copies, fills and stand-ins in the history.
#pragma once

#include "instruments/debug/debuggee.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::debug {

std::unique_ptr<hooks::TransferWatcher> note_transfer(Debuggee& debuggee, const hooks::Operation& operation,
                                                      std::shared_ptr<const records::RawStack> stack);

}  // namespace wg::debug
