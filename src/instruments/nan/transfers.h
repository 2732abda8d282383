// Follows marks through copies and fills, and through the routines that the host computes in place of a library's.
#pragma once

#include "instruments/nan/process.h"
#include "machine/hooks/operation_watcher.h"

namespace wg::nan {

std::unique_ptr<hooks::TransferWatcher> track_copy(Process& process, const Work& work);
std::unique_ptr<hooks::TransferWatcher> track_stand_in(Process& process, const Work& work, bool is_exchange);

}  // namespace wg::nan
